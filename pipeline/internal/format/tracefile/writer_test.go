package tracefile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

// oneByOne gives each event its own batch, so that later ones find earlier ones spooled.
type oneByOne struct{ event.Sink }

func (s oneByOne) Write(batch []event.Event) (err error) {
	for i := 0; i < len(batch) && err == nil; i++ {
		err = s.Sink.Write(batch[i : i+1])
	}
	return err
}

func newSpool(t *testing.T) *os.File {
	t.Helper()
	spool, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = spool.Close() })
	return spool
}

func finish(t *testing.T, w *Writer) (key dmtrace.Key, records string) {
	t.Helper()
	var out bytes.Buffer
	if err := w.Finish(&out); err != nil {
		t.Fatal(err)
	}
	r, err := dmtrace.NewReader(bytes.NewReader(out.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for record, err := r.Read(); err == nil; record, err = r.Read() {
		lines = append(lines, fmt.Sprint(record.Thread, record.Wall, record.Time, record.Action))
	}
	return r.Key, strings.Join(lines, "; ")
}

func TestTicks(t *testing.T) {
	for name, c := range map[string]struct {
		layout             dmtrace.Layout
		megahertz          float64
		events, tick, want string
	}{
		"the last time that fits": {
			dmtrace.Version3, 0, "7 1 0 +f; 7 2147483647 9 !f", "", "7 1 0 0; 7 2147483647 9 2",
		},
		"rescaled twice": {
			dmtrace.Version3, 0,
			"7 1999 999 +f; 7 2147483648 5000 +g; 7 30000000000 7000 -g; 7 30000000000 7000 -f", "100",
			"7 19 9 0; 7 21474836 50 0; 7 300000000 70 1; 7 300000000 70 1",
		},
		"version 2 has only thread time": {
			dmtrace.Version2, 0, "7 1 0 +f; 7 9000000000 50 !f", "", "7 0 0 0; 7 0 50 1",
		},
		"microseconds": {
			dmtrace.Version3, 66.5, "7 133 0 +f; 7 665 132 -f", "66.5", "7 2 0 0; 7 10 1 1",
		},
		"a late start keeps its tick": {
			dmtrace.Version3, 0, "7 9000000000 0 +f; 7 9000000005 5 -f", "", "7 1 0 0; 7 6 5 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := new(event.Table)
			w := NewWriter(table, newSpool(t), c.layout, c.megahertz)
			eventtest.Feed(t, table, oneByOne{w}, c.events)
			if key, got := finish(t, w); got != c.want || key.Option("cycles-per-tick") != c.tick {
				t.Errorf("tick %q, records %s", key.Option("cycles-per-tick"), got)
			}
		})
	}
}

func TestPIDsThatCannotBeIDs(t *testing.T) {
	table := new(event.Table)
	w := NewWriter(table, newSpool(t), dmtrace.Version3, 0)
	method, _ := table.AddMethod(event.Method{})
	for _, pid := range []int64{0, 5, 5, 40000, 1} { // pid 1 turns up after id 1 was given out
		thread, _ := table.AddThread(event.Thread{PID: pid, Name: "sh"})
		if err := w.Write([]event.Event{{Thread: thread, Method: method}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	key, records := finish(t, w)
	const want = "[{2 sh (pid 0)} {5 sh} {3 sh (pid 5)} {4 sh (pid 40000)} {1 sh}] " +
		"2 0 0 0; 5 0 0 0; 3 0 0 0; 4 0 0 0; 1 0 0 0"
	if got := fmt.Sprint(key.Threads, " ", records); got != want {
		t.Errorf("got %s", got)
	}
}

func TestConvertingKeepsALoneWallClockAndAFullBuffer(t *testing.T) {
	file := oneClockFile("wall\ndata-file-overflow=true", [3]uint32{7, 4, 10}, [3]uint32{7, 5, 14})
	for _, layout := range []dmtrace.Layout{dmtrace.Version3, dmtrace.Version2} {
		got, err := readFile(convert(t, file, layout))
		if err != nil || got.Text() != "7 10 0 +a; 7 14 4 -a" || got.Table.Clocks != event.WallOnly {
			t.Errorf("version %d: got %q, clocks %d and %v", layout, got.Text(), got.Table.Clocks, err)
		}
		if !bytes.Contains(convert(t, file, layout), []byte("data-file-overflow=true")) || len(got.Table.Warnings()) != 1 {
			t.Errorf("version %d: the full buffer is lost or told twice: %q", layout, got.Table.Warnings())
		}
	}
}

func TestALineEndInAThreadsNameIsKept(t *testing.T) {
	file := bytes.Replace(oneClockFile("wall", [3]uint32{7, 4, 1}), []byte("main"), []byte("SELECT\n1\nFROM b"), 1)
	got, err := readFile(convert(t, file, dmtrace.Version3))
	if err != nil || got.Table.ThreadCount() != 1 || got.Table.Thread(0).Name != `SELECT\n1\nFROM b` {
		t.Errorf("got %v and %v", got.Table.Threads(), err)
	}
}

func convert(t *testing.T, file []byte, layout dmtrace.Layout) []byte {
	t.Helper()
	source, err := ReadSource(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	table := new(event.Table)
	w := NewWriter(table, newSpool(t), layout, 0)
	if err := source.Read(bytes.NewReader(file), table, w); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := w.Finish(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}
