package pipeline

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"emutrace/qtrace"
)

// BenchmarkConvert converts the sample, or the trace directory in $BENCH_TRACE
// with the root in $BENCH_ROOT and the kernel in $BENCH_KERNEL.
func BenchmarkConvert(b *testing.B) {
	input := cmp.Or(os.Getenv("BENCH_TRACE"), "../testdata/shop")
	symbols := Symbols{Roots: []string{cmp.Or(os.Getenv("BENCH_ROOT"), "../testdata/symbols")}, Kernel: os.Getenv("BENCH_KERNEL")}
	blocks := countExecutions(b, input)
	for _, frames := range []Frames{MixedFrames, NativeFrames, JavaFrames} {
		b.Run(string(frames), func(b *testing.B) {
			output := filepath.Join(b.TempDir(), "out.trace")
			var summary Summary
			var err error
			b.ReportAllocs()
			for b.Loop() {
				if summary, err = Convert(b.Context(), input, output, Options{Symbols: symbols, View: View{Frames: frames}}); err != nil {
					b.Fatal(err)
				}
			}
			perSecond := float64(b.N) / b.Elapsed().Seconds()
			b.ReportMetric(float64(2*summary.Calls)*perSecond, "events/s")
			if frames != JavaFrames {
				b.ReportMetric(float64(blocks)*perSecond, "blocks/s")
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
