package hprof

import (
	"bytes"
	"encoding/hex"
	"io"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/profile"
	"emutrace/symbols/proguard"
)

// file makes a binary file with 4-byte ids. A record is its tag and body in hex,
// and text after a quote.
func file(records ...string) []byte {
	out := []byte("JAVA PROFILE 1.0.2\x00\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00")
	for _, record := range records {
		digits, text, _ := strings.Cut(record, "'")
		content, _ := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
		content = append(content, text...)
		out = append(be.AppendUint32(append(out, content[0], 0, 0, 0, 0), uint32(len(content)-1)), content[1:]...)
	}
	return out
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallProfile is worked out from the format's description.
var smallProfile = file(
	"0e 00000002 0008",
	"01 00000001 'thread-7", "01 00000002 'main", "01 00000003 'system",
	"0a 00000007 00000007 00000000 00000001 00000002 00000003",
	"0b 00000007",
	"01 00000004 'app", "02 00000001 00000000 00000000 00000004",
	"01 00000005 'f", "01 00000006 '", "01 00000007 '[app]",
	"04 00000001 00000005 00000006 00000007 00000001 fffffffd",
	"05 000493e1 00000007 00000001 00000001",
	"0d 00000003 00000001 00000003 000493e1",
)

func TestEveryByteOfASmallProfile(t *testing.T) {
	b := profile.NewBuilder(new(event.Table))
	eventtest.Feed(t, b.Table, b, "7 1 0 +f; 7 4 3 -f")
	var out bytes.Buffer
	if must(t, Write(&out, &b.Profile, 8)); !bytes.Equal(out.Bytes(), smallProfile) {
		t.Errorf("got\n%swant\n%s", hex.Dump(out.Bytes()), hex.Dump(smallProfile))
	}
}

func TestOverloadsWithNoLinesGetFramesThatDiffer(t *testing.T) {
	b := profile.NewBuilder(new(event.Table))
	for i, signature := range []string{"(I)V", "(J)V"} {
		id, err := b.Table.AddMethod(event.Method{Label: event.Label{Class: "A", Name: "m", Signature: signature}})
		must(t, err)
		exit := event.Event{CPU: uint64(i + 1), Method: id, Action: event.Exit}
		must(t, b.Write([]event.Event{{CPU: uint64(i), Method: id}, exit}))
	}
	if frames := spellings(&b.Profile); frames[0].name != "m(I)V" || frames[1].name != "m(J)V" {
		t.Errorf("got %+v", frames)
	}
}

func TestRecordSizesAreChecked(t *testing.T) {
	for want, content := range map[string][]byte{
		"END_THREAD record has 5 bytes, not 4":  file("0b 00000007 00"),
		"TRACE record has 16 bytes, not 20":     file("05 00000001 00000007 00000002 00000001"),
		"UTF8 record has 2 bytes, not 4":        file("01 0000"),
		"HEAP_DUMP record reaches past its end": file("0c 21 00000001 00000000 00000002 ffffffff"),
		"unknown type 3":                        file("0c 23 00000001 00000000 00000001 03"),
		"cut short in the record at byte 31":    smallProfile[:42],
		"its ids have 5 bytes":                  bytes.Replace(file(), []byte{4}, []byte{5}, 1),
	} {
		if _, err := Read(bytes.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUnknownTagsAreSkippedAndTheLatestSamplesCount(t *testing.T) {
	f, err := Read(bytes.NewReader(file("0d 00000009 00000000", "77 'anything",
		"0c 05 00000001 66 'anything", "0d 00000002 00000000")))
	if must(t, err); f.Samples.Total != 2 || f.Records[0x77] != 1 || f.HeapRecords[5] != 1 || f.Unparsed != 1 {
		t.Errorf("got %+v", f)
	}
}

// sharedNames has classes a and b, each with a field a. Its strings come last,
// and its objects refer to a trace that it lacks.
var sharedNames = file(
	"1c 20 00000010 00000009"+strings.Repeat("00000000", 7)+"0000 0000 0001 00000001 0a"+
		"20 00000020 00000009"+strings.Repeat("00000000", 7)+"0000 0001 00000001 04 01 0000"+
		"21 00000030 00000009 00000010 00000004 0000002a",
	"04 00000001 00000001 00000003 00000000 00000002 00000001",
	"02 00000001 00000010 00000000 00000001", "02 00000002 00000020 00000000 00000002",
	"01 00000001 'a", "01 00000002 'b", "01 00000003 '(La;)V",
)

func renamed(t testing.TB, f *File, content []byte) []byte {
	t.Helper()
	mapping, err := proguard.Open(strings.NewReader("shop.Cart -> a:\n int total -> a\n" +
		"shop.Item -> b:\n boolean sold -> a\n void addTo(shop.Cart) -> a\n"))
	must(t, err)
	var out bytes.Buffer
	silent := Listener{func(_, _ string) {}, func(string, []string) {}}
	must(t, f.Rename(mapping, silent).Write(&out, bytes.NewReader(content)))
	return out.Bytes()
}

func TestOneObfuscatedStringBecomesManyNames(t *testing.T) {
	f, err := Read(bytes.NewReader(sharedNames))
	must(t, err)
	content := renamed(t, f, sharedNames)
	f, err = Read(bytes.NewReader(content))
	must(t, err)
	got := []string{f.classBySerial(1), f.classBySerial(2), f.text(f.fields[0].name), f.text(f.fields[1].name),
		f.text(f.frames[1].name), f.text(f.frames[1].signature)}
	want := []string{"shop.Cart", "shop.Item", "total", "sold", "addTo", "(Lshop/Cart;)V"}
	if !slices.Equal(got, want) || !f.Renamed {
		t.Errorf("got %q, want %q", got, want)
	}
	var order []Tag
	for r, _ := openRecords(bytes.NewReader(content)); r.next(); {
		order = append(order, r.tag)
	}
	if want := []Tag{UTF8, LoadClass, Trace, HeapDumpSegment, Frame}; !slices.Equal(slices.Compact(order), want) {
		t.Errorf("records come as %v, want %v", order, want)
	}
}

const libcoreText = "THREAD START (obj=1, id = 200001, name=\"main\", group=\"main\")\r\n" +
	"TRACE 300001: (thread=200001)\r\n" +
	"\tp.A.inner(Native Method)\r\n\tp.A.outer(A.java:12)\r\nTRACE 300002:\r\n\t<empty>\r\n" +
	"CPU SAMPLES BEGIN (total = 3) Thu Jan 01 00:00:00 1970\r\nrank   self  accum   count trace method\r\n" +
	"   1 66,67% 66,67%       2 300001 p.A.inner\r\n" +
	"   2 33,33%100,00%       1 300002 <empty trace>\r\nCPU SAMPLES END\r\n"

func spelled(f *File) (*eventtest.Validator, error) {
	v := &eventtest.Validator{Table: new(event.Table)}
	return v, f.Spell(v.Table, v, func(*event.Method) {})
}

func TestTextWithNoPreambleAndDecimalCommas(t *testing.T) {
	f, err := ReadText(strings.NewReader(libcoreText))
	must(t, err)
	v, err := spelled(f)
	want := "200001 0 0 +outer; 200001 0 0 +inner; 200001 2 2 -inner; 200001 2 2 -outer; " +
		"-1 2 0 +<empty trace>; -1 3 1 -<empty trace>"
	if err != nil || v.Text() != want || !RecognizeText([]byte(libcoreText)) {
		t.Errorf("got %s, %v", v.Text(), err)
	}
}

func FuzzBinary(f *testing.F) {
	f.Add(smallProfile)
	f.Add(sharedNames)
	f.Add(file("06 0000 00000000" + strings.Repeat("01", 24) + "00000001" + strings.Repeat("02", 25)))
	f.Fuzz(func(t *testing.T, content []byte) {
		before, err := Read(bytes.NewReader(content))
		if err != nil || !Recognize(content) {
			return
		}
		v, err := spelled(before)
		if v.Broken {
			t.Error(err)
		}
		before.Usage(strings.ToUpper)
		e := NewEncoder(io.Discard, &profile.Profile{Table: v.Table}, before, 1)
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
		must(t, e.AllocSites(open, 0, 0.1))
		after, err := Read(bytes.NewReader(renamed(t, before, content)))
		if err != nil || after.HeapRecords != before.HeapRecords {
			t.Errorf("renaming changed the heap: %v", err)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add(libcoreText)
	f.Fuzz(func(t *testing.T, text string) {
		read, _ := ReadText(strings.NewReader(text))
		if v, err := spelled(read); v.Broken {
			t.Error(err)
		}
	})
}
