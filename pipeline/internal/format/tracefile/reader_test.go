package tracefile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

// oneClockFile has records of thread, method and action, and time.
func oneClockFile(clock string, records ...[3]uint32) []byte {
	file := []byte("*version\n2\nclock=" + clock + "\n*threads\n7\tmain\n" +
		"*methods\n0x4\tapp/A\ta\t()V\n0x8\tb [kernel]\n*end\n" +
		"SLOW\x02\x00\x20\x00" + strings.Repeat("\x00", 24))
	le := binary.LittleEndian
	for _, r := range records {
		file = le.AppendUint32(le.AppendUint32(le.AppendUint16(file, uint16(r[0])), r[1]), r[2])
	}
	return file
}

func readFile(file []byte) (*eventtest.Validator, error) {
	got := &eventtest.Validator{Table: new(event.Table)}
	source, err := ReadSource(bytes.NewReader(file))
	if err == nil {
		err = source.Read(bytes.NewReader(file), got.Table, got)
	}
	return got, err
}

func TestFilesOfOthersBecomeBalancedStreams(t *testing.T) {
	for situation, c := range map[string]struct {
		file []byte
		want string
	}{
		"wall time is the running sum of thread time": {
			oneClockFile("thread-cpu", [3]uint32{7, 4, 0}, [3]uint32{9, 8, 0}, [3]uint32{9, 9, 5}, [3]uint32{7, 5, 3}),
			"7 0 0 +a; 9 0 0 +b; 9 5 5 -b; 7 8 3 -a",
		},
		"thread time follows a lone wall clock": {
			oneClockFile("wall", [3]uint32{7, 4, 10}, [3]uint32{7, 5, 14}),
			"7 10 0 +a; 7 14 4 -a",
		},
		"a call with only an exit, and one left open": {
			oneClockFile("wall", [3]uint32{7, 9, 1}, [3]uint32{7, 4, 2}),
			"7 1 0 +b; 7 1 0 -b; 7 2 1 +a; 7 2 1 -a",
		},
		"tracing began two calls deep": {
			oneClockFile("wall", [3]uint32{7, 4, 1}, [3]uint32{7, 5, 2}, [3]uint32{7, 9, 3}, [3]uint32{7, 5, 4}),
			"7 1 0 +a; 7 1 0 +b; 7 1 0 +a; 7 2 1 -a; 7 3 2 -b; 7 4 3 -a",
		},
		"a full buffer ends calls at the last record": {
			oneClockFile("wall\ndata-file-overflow=true\nelapsed-time-usec=99", [3]uint32{7, 4, 1}, [3]uint32{7, 8, 3}),
			"7 1 0 +a; 7 3 2 +b; 7 3 2 -b; 7 3 2 -a",
		},
		"an exit of a deeper call": {
			oneClockFile("wall", [3]uint32{7, 4, 0}, [3]uint32{7, 8, 1}, [3]uint32{7, 5, 2}),
			"7 0 0 +a; 7 1 1 +b; 7 2 2 !b; 7 2 2 -a",
		},
		"an undeclared method": {
			oneClockFile("wall", [3]uint32{7, 12, 0}),
			"7 0 0 +0xc; 7 0 0 -0xc",
		},
		"time wraps": {
			oneClockFile("wall", [3]uint32{7, 4, 1<<32 - 1}, [3]uint32{7, 5, 1}),
			"7 4294967295 0 +a; 7 4294967297 2 -a",
		},
		"time steps back": {
			oneClockFile("wall", [3]uint32{7, 4, 9}, [3]uint32{7, 5, 8}),
			"7 9 0 +a; 7 9 0 -a",
		},
	} {
		if got, err := readFile(c.file); err != nil || got.Text() != c.want {
			t.Errorf("%s: got %q and %v, want %q", situation, got.Text(), err, c.want)
		}
	}
}

func TestOriginsSurviveAnyText(t *testing.T) {
	const odd = "a,b=c%\n*end\t\xff é"
	want := []event.Method{{
		Label: event.Label{Class: "lib.so", Name: "f"}, Obfuscated: event.Label{Class: odd, Name: odd},
		Kind: event.Native, Library: true,
		Origin: event.Origin{File: odd, BuildID: "ab", Offset: 1 << 40, Inside: true},
	}}
	key := dmtrace.Key{Methods: []dmtrace.Method{methodLine(dmtrace.Version3, 4, &want[0])}}
	key.Options = originOptions(key.Methods, want, true)
	if got, err := Methods(&key); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
	isUnescaped := func(o dmtrace.Option) bool { return strings.ContainsAny(o.Value, "=\n\t* é") }
	if slices.ContainsFunc(key.Options, isUnescaped) {
		t.Errorf("not escaped: %q", key.Options)
	}
}

func FuzzSource(f *testing.F) {
	f.Add(oneClockFile("wall\nemutrace-origins=1\nemutrace-file-1=/a,b\nemutrace-method-0x4=nl,1,0x10\n"+
		"cycles-per-tick=2.5", [3]uint32{7, 4, 9}, [3]uint32{7, 5, 18}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := readFile(file); got.Broken {
			t.Error(err)
		}
	})
}

func TestACorruptRecordIsDamage(t *testing.T) {
	const streamingHeader = "SLOW\xf2\x00\x10\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	const entry = "\x07\x00\x04\x00\x00\x00\x00\x00\x00\x00"
	for situation, c := range map[string]struct {
		file     []byte
		salvaged string
	}{
		"action 3":        {oneClockFile("wall", [3]uint32{7, 4, 0}, [3]uint32{7, 7, 1}), "7 0 0 +a; 7 0 0 -a"},
		"an unknown item": {[]byte(streamingHeader + entry + "\x00\x00\x09...."), "7 0 0 +0x4; 7 0 0 -0x4"},
	} {
		if _, err := readFile(c.file); !diag.IsDamage(err) {
			t.Errorf("%s: got %v, want damage", situation, err)
		}
		source, _ := ReadSource(bytes.NewReader(c.file))
		source.Forgive = func(error) error { return nil }
		got := &eventtest.Validator{Table: new(event.Table)}
		if err := source.Read(bytes.NewReader(c.file), got.Table, got); err != nil || got.Text() != c.salvaged {
			t.Errorf("%s: salvaged %q, with %v", situation, got.Text(), err)
		}
	}
}
