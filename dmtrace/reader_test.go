package dmtrace

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"emutrace/symbols/text"
)

const (
	version1File = "*version\n1\nclock=global\n*threads\n3\tmain\n*methods\n" +
		"0\tmemcpy\n0xb0000004\ta/b\tc\t()V\tb.java\t-2\n*end\n" +
		"SLOW\x01\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x03\x04\x00\x00\xb0\x07\x00\x00\x00" + "\x03\x06\x00\x00\xb0\x09\x00\x00\x00"
	streamRecords = "\x03\x00\x04\x00\x00\xb0\x07\x00\x00\x00" + "\x03\x00\x06\x00\x00\xb0\x09\x00\x00\x00"
	streamingFile = "SLOW\xf2\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x0a\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x02\x03\x00\x04\x00main" + "\x00\x00\x01\x15\x000xb0000004\ta.b\tc\t()V\n" + streamRecords
	streamSummary = "\x00\x00\x03\x34\x00\x00\x00*version\n2\nclock=wall\n*threads\n9\tidle\n*methods\n*end\n"
)

func readToEnd(file string) (r *Reader, records []Record, err error) {
	for r, err = NewReader(strings.NewReader(file)); err == nil; {
		var record Record
		if record, err = r.Read(); err == nil {
			records = append(records, record)
		}
	}
	return r, records, err
}

func TestEveryFormIsReadAndRekeyed(t *testing.T) {
	want := []Record{{Method: 0xb0000004, Time: 7, Thread: 3}, {Method: 0xb0000004, Time: 9, Thread: 3, Action: Unwind}}
	version1Data := version1File[len(version1File)-34:]
	for form, c := range map[string]struct {
		file, records string
		end           error
	}{
		"version 1":                 {version1File, version1Data, io.EOF},
		"cut inside a record":       {version1File + "\x03\x04", version1Data + "\x03\x04", ErrCutShort},
		"streaming":                 {streamingFile + streamSummary, streamRecords, io.EOF},
		"streaming with no summary": {streamingFile, streamRecords, io.EOF},
		"streaming, cut in an item": {streamingFile + streamSummary[:20], streamRecords, ErrCutShort},
	} {
		_, got, err := readToEnd(c.file)
		if !errors.Is(err, c.end) || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and %v", form, got, err)
		}
		key, header, err := ReadKey(strings.NewReader(c.file))
		if err != nil {
			t.Fatal(form, err)
		}
		key.Methods[len(key.Methods)-1].Name = "renamed"
		key.Options = append(key.Options, Option{"note", "1"})
		var out bytes.Buffer
		if err := Rekey(&out, strings.NewReader(c.file), key); err != nil {
			t.Fatal(form, err)
		}
		r, got, _ := readToEnd(out.String())
		if r.Header != header || !bytes.Equal(r.Key.text(), key.text()) ||
			!slices.Equal(got, want) || !strings.Contains(out.String(), c.records) {
			t.Errorf("%s: rekeyed to %q", form, out.String())
		}
	}
}

func TestANameMayHoldACarriageReturn(t *testing.T) {
	r, records, err := readToEnd(strings.Replace(version1File, "main\n", "one\rtwo\r\n", 1))
	if !errors.Is(err, io.EOF) || len(records) != 2 || r.Key.Threads[0].Name != "one\rtwo" {
		t.Errorf("got %v and %v", records, err)
	}
}

func TestOtherFormsAreRefusedByName(t *testing.T) {
	key, data, _ := strings.Cut(version1File, "SLOW")
	for file, want := range map[string]string{
		"SLOW\x05\x00" + strings.Repeat("\x00", 26): "compact format",
		"SLOW\xf4\x00" + strings.Repeat("\x00", 26): "Perfetto",
		key:           ".data file",
		"SLOW" + data: ".key file",
		key[:30]:      "before *end",
		"*version\n3\n" + strings.Repeat("x", text.MaxLineBytes+1): "the limit is",
	} {
		if _, _, err := readToEnd(file); !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", file, err, want)
		}
	}
}

func FuzzReadAndRekey(f *testing.F) {
	f.Add(version1File)
	f.Add(streamingFile + streamSummary)
	f.Fuzz(func(t *testing.T, file string) {
		key, _, err := ReadKey(strings.NewReader(file))
		var out bytes.Buffer
		if err != nil || Rekey(&out, strings.NewReader(file), key) != nil {
			return
		}
		_, before, _ := readToEnd(file)
		if _, after, err := readToEnd(out.String()); !slices.Equal(before, after) {
			t.Errorf("rekeying changed the records: %v", err)
		}
	})
}
