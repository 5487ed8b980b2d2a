package stored

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"testing"
	"time"

	"emutrace/pipeline/internal/execution"
)

// benchRun returns the run in $BENCH_RUN, or else a sample, and how many steps it has.
func benchRun(b *testing.B) (file []byte, steps int) {
	b.Helper()
	file, err := os.ReadFile(cmp.Or(os.Getenv("BENCH_RUN"), "../../../../testdata/stored/3/program.emurun"))
	if err != nil {
		b.Fatal(err)
	}
	replay(b, file, execution.SinkFunc(func(r execution.Record) error {
		if s, isSteps := r.(*execution.Steps); isSteps {
			steps += len(s.Blocks)
		}
		return nil
	}))
	return file, steps
}

func replay(b *testing.B, file []byte, sink execution.Sink) {
	b.Helper()
	if err := Read(bytes.NewReader(file), sink); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkRead(b *testing.B) {
	file, steps := benchRun(b)
	for b.Loop() {
		replay(b, file, execution.Discard)
	}
	b.ReportMetric(float64(len(file))/float64(steps), "bytes/block")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/block")
}

// BenchmarkWrite decodes the run as it goes, as a long one does not fit in memory. Its ns/block is the writer's part.
func BenchmarkWrite(b *testing.B) {
	file, steps := benchRun(b)
	var writing time.Duration
	for b.Loop() {
		w := NewWriter(io.Discard)
		replay(b, file, execution.SinkFunc(func(r execution.Record) error {
			start := time.Now()
			err := w.Write(r)
			writing += time.Since(start)
			return err
		}))
	}
	b.ReportMetric(float64(writing)/float64(b.N*steps), "ns/block")
}
