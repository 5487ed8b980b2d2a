package qtrace

import (
	"cmp"
	"errors"
	"io"
	"os"
	"testing"
)

// benchTrace is the sample, or the trace directory in $BENCH_TRACE.
func benchTrace() *Trace {
	return &Trace{dir: os.DirFS(cmp.Or(os.Getenv("BENCH_TRACE"), "../testdata/shop"))}
}

func BenchmarkTimeline(b *testing.B) {
	var s Stretch
	var blocks uint64
	b.ReportAllocs()
	for b.Loop() {
		timeline, err := benchTrace().Timeline()
		for err == nil {
			err = timeline.Next(&s)
			blocks += s.Laps * uint64(len(s.Blocks))
		}
		if !errors.Is(err, io.EOF) || timeline.Close() != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(blocks)/b.Elapsed().Seconds(), "blocks/s")
}

func BenchmarkMethods(b *testing.B) {
	events := 0
	b.ReportAllocs()
	for b.Loop() {
		methods, err := benchTrace().Methods()
		if err == nil {
			err = methods.Each(func(MethodRecord) error { events++; return nil })
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
}
