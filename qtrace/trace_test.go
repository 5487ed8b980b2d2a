package qtrace

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func traceOf(s Stream, data []byte) *Trace {
	return &Trace{dir: fstest.MapFS{string(s): {Data: data}}}
}

func readAll[R Record](r *Reader[R], err error) (records []R, _ error) {
	if err != nil {
		return nil, err
	}
	err = r.Each(func(record R) error {
		records = append(records, record)
		return nil
	})
	return records, err
}

// checkRoundTrip also checks that no proper prefix of a stream passes for the whole.
func checkRoundTrip[R Record](t *testing.T, s Stream, encode func([]R) []byte,
	open func(*Trace) (*Reader[R], error), next func(t *rapid.T, last R) R,
) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		var want []R
		var last R
		for range rapid.IntRange(0, 20).Draw(t, "records") {
			last = next(t, last)
			want = append(want, last)
		}
		data := encode(want)
		got, err := readAll(open(traceOf(s, data)))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Fatalf("error %v, difference:\n%s", err, diff)
		}
		cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
		if _, err := readAll(open(traceOf(s, data[:cut]))); !errors.Is(err, ErrCutShort) {
			t.Fatalf("cut to %d of %d bytes: %v", cut, len(data), err)
		}
	})
}

func drawDelay(t *rapid.T) uint64 { return rapid.Uint64Range(1, 1<<45).Draw(t, "delay") }
func drawWord(t *rapid.T) uint32  { return rapid.Uint32().Draw(t, "word") }

func TestRunsRoundTrip(t *testing.T) {
	checkRoundTrip(t, RunStream, EncodeRuns, (*Trace).Runs, func(t *rapid.T, last Run) Run {
		r := Run{Block: drawWord(t), Start: last.Start + drawDelay(t),
			Repeats: rapid.Uint64Range(0, 999).Draw(t, "repeats")}
		if r.Repeats > 0 {
			r.Stride = drawDelay(t)
		}
		return r
	})
}

func TestExceptionsRoundTrip(t *testing.T) {
	checkRoundTrip(t, ExceptionStream, EncodeExceptions, (*Trace).Exceptions,
		func(t *rapid.T, last Exception) Exception {
			return Exception{
				Time: last.Time + drawDelay(t), PC: drawWord(t), Index: last.Index + drawDelay(t),
				Target: drawWord(t), Block: drawWord(t), BlockStart: drawDelay(t), Instructions: drawWord(t),
			}
		})
}

func TestMethodsRoundTrip(t *testing.T) {
	checkRoundTrip(t, MethodStream, EncodeMethods, (*Trace).Methods, func(t *rapid.T, last MethodRecord) MethodRecord {
		return MethodRecord{
			Time: last.Time + drawDelay(t), Address: drawWord(t), PID: int32(drawWord(t)),
			Action: MethodAction(drawWord(t) % 3), Native: rapid.Bool().Draw(t, "native"),
		}
	})
}

func TestProcessesRoundTrip(t *testing.T) {
	kinds := []ProcessKind{Fork, Clone, Switch, Exec, Mmap, Exit, KernelThread, AddSymbol, RemoveSymbol, Munmap, Rename}
	checkRoundTrip(t, ProcessStream, EncodeProcesses, (*Trace).Processes,
		func(t *rapid.T, last ProcessRecord) ProcessRecord {
			p := ProcessRecord{Time: last.Time + drawDelay(t) - 1, Kind: rapid.SampledFrom(kinds).Draw(t, "kind")}
			_, numbers, named := p.layout()
			for _, n := range numbers {
				*n = drawWord(t)
			}
			if named {
				p.Name = rapid.String().Draw(t, "name")
			}
			if p.Kind == Exec {
				p.Args = rapid.SliceOf(rapid.String()).Draw(t, "args")
			}
			return p
		})
}

func TestStaticRoundTrips(t *testing.T) {
	blocks := []Block{
		{Code: []uint32{}},
		{Number: 1, Address: 0x8000, Code: []uint32{0xe92d4010, 0xebfffffe}},
		{Number: 2, Address: 0x8102, Thumb: true, Code: []uint32{0xf7ff, 0xfff8}},
	}
	for _, header := range []Header{
		{Version: 1, Start: time.Unix(1230000000, 5000).UTC()},
		{Version: 2, Start: time.Unix(1300000000, 0).UTC(), PostTraced: true},
	} {
		trace, err := Open(traceOf(StaticStream, EncodeStatic(header, blocks)).dir)
		if err != nil {
			t.Fatal(err)
		}
		got, err := readAll(trace.Blocks())
		if diff := cmp.Diff(blocks, got) + cmp.Diff(header, trace.Header); diff != "" || err != nil {
			t.Errorf("error %v, difference:\n%s", err, diff)
		}
	}
}

func TestDamageIsNamedWithItsPlace(t *testing.T) {
	errorOf := func(s Stream, data string) (err error) {
		switch trace := traceOf(s, []byte(data)); s {
		case MethodStream:
			_, err = readAll(trace.Methods())
		case ProcessStream:
			_, err = readAll(trace.Processes())
		case RunStream:
			_, err = readAll(trace.Runs())
		default:
			_, err = Open(trace.dir)
		}
		return err
	}
	for _, c := range []struct {
		stream     Stream
		data, want string
	}{
		{MethodStream, "\x01\x01\x01\x00\x01\xfe",
			"qtrace.method: corrupt at byte 4 (no number starts with byte 0xfe)"},
		{MethodStream, "\x01\x01\x01\x03", "qtrace.method: corrupt at byte 0 (unknown record kind 3)"},
		{MethodStream, "\x00\x00\x01\x01", "qtrace.method: corrupt at byte 0 (data follows the end marker)"},
		{ProcessStream, "\x01\x03", "qtrace.pid: cut short at byte 2 (was the emulator killed?)"},
		{RunStream, "\x01\x01\x05\x00", "qtrace.bb: corrupt at byte 0 (a block cannot repeat 5 times, 0 cycles apart)"},
		{StaticStream, string(EncodeStatic(Header{Version: 7}, nil)),
			"qtrace.static: unknown version at byte 16 (found 7; versions 1 and 2 can be read)"},
		{ExceptionStream, "", "qtrace.static: missing from the trace"},
	} {
		if err := errorOf(c.stream, c.data); err == nil || err.Error() != c.want {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestABlockOfTooManyInstructionsIsRefused(t *testing.T) {
	long := Block{Code: make([]uint32, maxBlockInstructions+1)}
	trace, err := Open(traceOf(StaticStream, EncodeStatic(Header{Version: 2}, []Block{long})).dir)
	if err != nil {
		t.Fatal(err)
	}
	blocks, err := trace.Blocks()
	if err != nil {
		t.Fatal(err)
	}
	defer blocks.Close()
	if _, err := blocks.Next(); err == nil || !strings.Contains(err.Error(), "513 instructions; the limit is 512") {
		t.Errorf("got %v", err)
	}
}
