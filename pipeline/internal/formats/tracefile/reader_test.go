package tracefile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

// oneClockFile has records of thread, method and action, and time.
func oneClockFile(clock string, records ...[3]uint32) []byte {
	file := []byte("*version\n2\nclock=" + clock + "\n*threads\n7\tmain\n*methods\n0x4\tapp/A\ta\t()V\n0x8\tb [kernel]\n*end\nSLOW\x02\x00\x20\x00" + strings.Repeat("\x00", 24))
	le := binary.LittleEndian
	for _, r := range records {
		file = le.AppendUint32(le.AppendUint32(le.AppendUint16(file, uint16(r[0])), r[1]), r[2])
	}
	return file
}

func readFile(file []byte) (*eventtest.Validator, error) {
	got, source := &eventtest.Validator{Table: new(event.Table)}, Source{}
	var err error
	if source.Key, _, err = dmtrace.ReadKey(bytes.NewReader(file)); err == nil {
		source.Methods, err = Methods(&source.Key)
	}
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
			oneClockFile("thread-cpu", [3]uint32{7, 4, 0}, [3]uint32{9, 8, 0}, [3]uint32{9, 9, 5}, [3]uint32{7, 5, 3}), "7 0 0 +a; 9 0 0 +b; 9 5 5 -b; 7 8 3 -a"},
		"thread time follows a lone wall clock": {oneClockFile("wall", [3]uint32{7, 4, 10}, [3]uint32{7, 5, 14}), "7 10 0 +a; 7 14 4 -a"},
		"a stray exit, and a call left open":    {oneClockFile("wall", [3]uint32{7, 9, 1}, [3]uint32{7, 4, 2}), "7 2 1 +a; 7 2 1 -a"},
		"an exit of a deeper call":              {oneClockFile("wall", [3]uint32{7, 4, 0}, [3]uint32{7, 8, 1}, [3]uint32{7, 5, 2}), "7 0 0 +a; 7 1 1 +b; 7 2 2 !b; 7 2 2 -a"},
		"an undeclared method":                  {oneClockFile("wall", [3]uint32{7, 12, 0}), "7 0 0 +0xc; 7 0 0 -0xc"},
		"time wraps":                            {oneClockFile("wall", [3]uint32{7, 4, 1<<32 - 1}, [3]uint32{7, 5, 1}), "7 4294967295 0 +a; 7 4294967297 2 -a"},
		"time steps back":                       {oneClockFile("wall", [3]uint32{7, 4, 9}, [3]uint32{7, 5, 8}), "7 9 0 +a; 7 9 0 -a"},
	} {
		if got, err := readFile(c.file); err != nil || got.Text() != c.want {
			t.Errorf("%s: got %q and %v, want %q", situation, got.Text(), err, c.want)
		}
	}
}

func TestOriginsSurviveAnyText(t *testing.T) {
	const odd = "a,b=c%\n*end\t\xff é"
	want := []event.Method{{
		Label: event.Label{Class: "lib.so", Name: "f"}, Obfuscated: event.Label{Class: odd, Name: odd}, Kind: event.Native, Library: true,
		Origin: event.Origin{File: odd, BuildID: "ab", Offset: 1 << 40, Inside: true},
	}}
	key := dmtrace.Key{Methods: []dmtrace.Method{methodLine(dmtrace.Version3, 4, &want[0])}}
	key.Options = originOptions(key.Methods, want, true)
	if got, err := Methods(&key); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
	if slices.ContainsFunc(key.Options, func(o dmtrace.Option) bool { return strings.ContainsAny(o.Value, "=\n\t* é") }) {
		t.Errorf("not escaped: %q", key.Options)
	}
}

func FuzzSource(f *testing.F) {
	f.Add(oneClockFile("wall\nemutrace-origins=1\nemutrace-file-1=/a,b\nemutrace-method-0x4=nl,1,0x10\ncycles-per-tick=2.5", [3]uint32{7, 4, 9}, [3]uint32{7, 5, 18}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, err := readFile(file); got.Broken {
			t.Error(err)
		}
	})
}
