// Package profiletest builds profiles and measures their writers, for tests.
package profiletest

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/profile"
)

// Build returns the profile of events in the form that [eventtest.Feed] reads.
func Build(t testing.TB, unit event.Unit, events string) *profile.Profile {
	t.Helper()
	table := &event.Table{Timing: event.Timing{Unit: unit}}
	b := profile.NewBuilder(table)
	eventtest.Feed(t, table, b, events)
	return &b.Profile
}

// Recursion returns a profile of one function that calls itself to a depth, with
// samples in every frame.
func Recursion(t testing.TB, depth int) *profile.Profile {
	t.Helper()
	events := make([]string, 2*depth)
	for time := range events {
		sign := "+-"[time/depth]
		events[time] = fmt.Sprintf("1 %d %d %cf", time, time, sign)
	}
	return Build(t, event.Samples, strings.Join(events, "; "))
}

// Writer writes a profile in some format.
type Writer func(io.Writer, *profile.Profile) error

// CheckMemoryIsLinearInDepth fails if what a writer allocates for a recursion grows
// with the square of its depth, as the output may.
func CheckMemoryIsLinearInDepth(t *testing.T, write Writer) {
	t.Helper()
	shallow := allocated(t, write, Recursion(t, 1000))
	deep := allocated(t, write, Recursion(t, 4000))
	if deep > 8*shallow {
		t.Errorf("%d bytes are allocated for 1,000 frames, but %d for 4,000", shallow, deep)
	}
}

func allocated(t *testing.T, write Writer, p *profile.Profile) uint64 {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := write(io.Discard, p); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// BenchmarkRecursion measures a writer on 10,000 nested frames.
func BenchmarkRecursion(b *testing.B, write Writer) {
	p := Recursion(b, 10_000)
	b.ReportAllocs()
	for b.Loop() {
		if err := write(io.Discard, p); err != nil {
			b.Fatal(err)
		}
	}
}
