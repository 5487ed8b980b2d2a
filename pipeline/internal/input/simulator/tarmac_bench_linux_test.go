package simulator

import (
	"io"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// BenchmarkConvertAGigabyte pipes a trace through the command, which has its own process to measure.
func BenchmarkConvertAGigabyte(b *testing.B) {
	const size, mostMB = 1e9, 64
	dir := b.TempDir()
	if said, err := exec.Command("go", "build", "-o", dir, "emutrace/cmd/emutrace").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, said)
	}
	b.SetBytes(size)
	for b.Loop() {
		cmd := exec.Command(filepath.Join(dir, "emutrace"), "convert", "-", "-o", filepath.Join(dir, "out.trace"))
		cmd.Stdin = &rounds{left: size}
		if said, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, said)
		}
		peakMB := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
		b.ReportMetric(peakMB, "peak-MB")
		b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
		if peakMB > mostMB {
			b.Errorf("it took %.0f MB", peakMB)
		}
	}
}

// rounds reads whole rounds of a generator until it has given enough bytes.
type rounds struct {
	generator
	unread []byte
	left   int
}

func (r *rounds) Read(into []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.left <= 0 {
			return 0, io.EOF
		}
		r.unread = r.round()
		r.left -= len(r.unread)
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
