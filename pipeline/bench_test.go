package pipeline

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/qtrace"
)

// benchInput is the sample, or the trace directory in $BENCH_TRACE with the root
// in $BENCH_ROOT and the kernel in $BENCH_KERNEL.
func benchInput() (input string, o Options) {
	o.Roots, o.Kernel = []string{cmp.Or(os.Getenv("BENCH_ROOT"), "../testdata/symbols")}, os.Getenv("BENCH_KERNEL")
	return cmp.Or(os.Getenv("BENCH_TRACE"), "../testdata/shop"), o
}

func BenchmarkConvert(b *testing.B) {
	input, o := benchInput()
	blocks := sync.OnceValue(func() uint64 { return countExecutions(b, input) })
	for _, frames := range []Frames{MixedFrames, NativeFrames, JavaFrames} {
		b.Run(string(frames), func(b *testing.B) {
			output := filepath.Join(b.TempDir(), "out.trace")
			var summary Summary
			var err error
			b.ReportAllocs()
			for b.Loop() {
				if summary, err = Convert(b.Context(), input, output,
					Options{Symbols: o.Symbols, View: View{Frames: frames}}); err != nil {
					b.Fatal(err)
				}
			}
			perSecond := float64(b.N) / b.Elapsed().Seconds()
			b.ReportMetric(float64(2*summary.Calls)*perSecond, "events/s")
			if frames != JavaFrames {
				b.ReportMetric(float64(blocks())*perSecond, "blocks/s")
			}
		})
	}
}

func countExecutions(b *testing.B, dir string) (executions uint64) {
	b.Helper()
	trace, err := qtrace.Open(os.DirFS(dir))
	if err != nil {
		b.Fatal(err)
	}
	runs, err := trace.Runs()
	if err == nil {
		err = runs.Each(func(r qtrace.Run) error { executions += r.Repeats + 1; return nil })
	}
	if err != nil {
		b.Fatal(err)
	}
	return executions
}

// BenchmarkStage times each stage after decoding alone, on the same trace.
func BenchmarkStage(b *testing.B) {
	input, o := benchInput()
	o.SpoolDir = b.TempDir()
	open := func(b *testing.B) *job.Job {
		src, err := job.Open(b.Context(), input, settingsOf(o))
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(src.Close)
		return src
	}
	src := open(b)
	kept := &eventtest.Validator{Table: src.Table}
	if err := src.Stream(b.Context(), kept); err != nil {
		b.Fatal(err)
	}
	stage := func(name string, once func(b *testing.B) error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := once(b); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(kept.Events)*b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
	feed := func(sink event.Sink) (err error) {
		batch := make([]event.Event, 1<<12)
		for events := range slices.Chunk(kept.Events, len(batch)) {
			err = cmp.Or(err, sink.Write(batch[:copy(batch, events)]))
		}
		return cmp.Or(err, sink.Close())
	}
	stage("rebuild", func(b *testing.B) error { return open(b).Source.Read(b.Context(), event.Discard{}) })
	stage("shape", func(*testing.B) error {
		view := job.Settings{
			Options: Options{View: View{Exclude: []string{"*.fib"}, Lump: []string{":libs"}, MinDuration: 100}},
		}
		sink, err := view.Filters(src.Table, event.Discard{}, false)
		return cmp.Or(err, feed(sink))
	})
	for _, format := range outputFormats {
		// Coverage needs source lines, which the sample's programs do not have.
		if format.Name == "lcov" {
			continue
		}
		stage("write/"+format.Name, func(*testing.B) error {
			scratch, err := spool.New(o.SpoolDir)
			if err != nil {
				return err
			}
			defer scratch.Close()
			w := format.NewWriter(src, scratch)
			return cmp.Or(feed(w), w.Finish(io.Discard))
		})
	}
}
