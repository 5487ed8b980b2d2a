package tracefile

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

func TestTheFastPathMakesTheRecordsOfThePlainOne(t *testing.T) {
	const methods, threads, batches = 50, 5, 400
	table := &event.Table{Timing: event.Timing{Unit: event.Cycles}}
	for i := range methods {
		_, _ = table.AddMethod(event.Method{Label: event.Label{Name: strconv.Itoa(i)}})
	}
	for i := range int64(threads) {
		_, _ = table.AddThread(event.Thread{PID: i + 1, Process: 1})
	}
	spool, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Close()
	w := NewWriter(table, spool, dmtrace.Version3, 0)
	w.begin()
	random := rand.New(rand.NewPCG(1, 2))
	taken := 0
	for n := range uint64(batches) {
		batch := make([]event.Event, 4)
		for i := range batch {
			limit := (n + 1) * tickLimit / (batches / 2) // the later times outgrow the tick
			batch[i] = event.Event{
				Wall: random.Uint64N(limit), CPU: random.Uint64N(limit), Action: event.Action(random.IntN(3)),
				Method: event.MethodID(random.IntN(methods)), Thread: event.ThreadID(random.IntN(threads)),
			}
		}
		w.records = make([]dmtrace.Record, len(batch))
		isFast := w.timesAreTicks() && w.recordKnown(batch)
		fast := slices.Clone(w.records)
		if err := w.record(batch); err != nil {
			t.Fatal(err)
		}
		if !isFast {
			continue
		}
		taken++
		if !slices.Equal(fast, w.records) {
			t.Fatalf("got %v, want %v", fast, w.records)
		}
	}
	if taken == 0 || w.tick.isOne() {
		t.Errorf("the fast path took %d batches, and the tick is %v", taken, w.tick)
	}
}
