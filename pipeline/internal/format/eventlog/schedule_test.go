package eventlog

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// spooled returns a closed Writer that holds events in the form of eventtest.Feed.
func spooled(t testing.TB, events string) *Writer {
	t.Helper()
	scratch, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { scratch.Close() })
	w := NewWriter(new(event.Table), scratch, 0)
	eventtest.Feed(t, w.table, w, events)
	return w
}

// timeSliced returns the events of threads that are all alive at once and share one
// CPU at random, and how long each pid ran.
func timeSliced(seed uint64, threads int) (events string, ran map[int64]uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	ran = map[int64]uint64{}
	var wall uint64
	var rows []string
	for _, call := range []string{"+f", "+g", "-g", "-f"} {
		for _, thread := range random.Perm(threads) {
			pid := int64(thread + 1)
			rows = append(rows, fmt.Sprint(pid, wall, ran[pid], " ", call))
			if call == "+f" || call == "-f" {
				continue
			}
			slice := random.Uint64N(4)
			ran[1+random.Int64N(int64(threads))] += slice
			wall += slice + random.Uint64N(2) // the CPU is sometimes idle
		}
	}
	return strings.Join(rows, "; "), ran
}

func readBack(t *testing.T, log string) *eventtest.Validator {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte(log), 0o666); err != nil {
		t.Fatal(err)
	}
	library, err := symbolize.Open(t.Context(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	v := &eventtest.Validator{Table: new(event.Table)}
	in := &input.Input{Library: library, Table: v.Table, Progress: func(float64) {}}
	in.File = archive.OnDisk(t.Context(), path)
	if err := Kind.Open(in).Read(t.Context(), v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestThreadsThatSharedACPUKeepTheirTime(t *testing.T) {
	for seed := range uint64(50) {
		events, want := timeSliced(seed, 1+int(seed)*5)
		w := spooled(t, events)
		var log strings.Builder
		if err := w.Finish(&log); err != nil {
			t.Fatal(err)
		}
		back := readBack(t, log.String())
		got := map[int64]uint64{}
		for _, e := range back.Events {
			got[back.Table.Thread(e.Thread).PID] = e.CPU
		}
		neverRan := func(_ int64, time uint64) bool { return time == 0 }
		maps.DeleteFunc(got, neverRan)
		maps.DeleteFunc(want, neverRan)
		if !maps.Equal(got, want) || len(w.table.Warnings()) > 0 {
			t.Fatalf("seed %d: got %v and %q, want %v", seed, got, w.table.Warnings(), want)
		}
	}
}

func TestThreadsThatRanAtOnceKeepTheirTime(t *testing.T) {
	var log strings.Builder
	if err := spooled(t, "1 0 0 +f; 2 0 0 +g; 1 10 10 -f; 2 12 9 -g").Finish(&log); err != nil {
		t.Fatal(err)
	}
	var clocks []uint64
	for _, e := range readBack(t, log.String()).Events {
		clocks = append(clocks, e.CPU)
	}
	if !slices.Equal(clocks, []uint64{0, 0, 10, 9}) {
		t.Errorf("the threads' clocks are %v in\n%s", clocks, &log)
	}
}

// The scheduler looks only at the first of its queue, which is why an event takes
// no time for each live thread.
func TestOnlyThreadsWithTimePendingAreQueuedToRun(t *testing.T) {
	events, _ := timeSliced(1, 200)
	m, err := spooled(t, events).newMerger(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	for m.unfinished.Len() > 0 {
		if err := m.writeEarliestEvent(); err != nil {
			t.Fatal(err)
		}
		pending := 0
		for _, c := range m.unfinished {
			if c.pendingTime() > 0 {
				pending++
			}
		}
		if m.runnable.Len() != pending {
			t.Fatalf("at %d, %d threads are queued but %d have time pending", m.now, m.runnable.Len(), pending)
		}
	}
}

func BenchmarkWriteLiveThreads(b *testing.B) {
	for _, threads := range []int{6_000, 60_000} {
		b.Run(fmt.Sprint(threads), func(b *testing.B) {
			events, _ := timeSliced(1, threads)
			w := spooled(b, events)
			b.ReportAllocs()
			for b.Loop() {
				if err := w.Finish(io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
