package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// needKernel skips unless the variable KERNEL names one for x86-64, as it does under .ci/run.
func needKernel(t testing.TB) {
	t.Helper()
	if os.Getenv("KERNEL") == "" {
		absent(t, "a kernel in $KERNEL")
	}
	need(t, "cc", "x86_64-linux-gnu-gcc", "cpio", "qemu-system-x86_64")
}

// smallSystem returns QEMU's line for testdata/linux, with more words for the kernel.
func smallSystem(t testing.TB, words string) []string {
	t.Helper()
	needKernel(t)
	dir := t.TempDir()
	shell(t, dir, `mkdir root; cd root; x86_64-linux-gnu-gcc -O2 -static -pthread -o init "$SAMPLES/linux/init.c"
		ln init job; find . | cpio --quiet -o -H newc | gzip -1 > ../initrd`)
	line := strings.Fields("qemu-system-x86_64 -m 512 -smp 2 -nic none -display none -serial stdio -no-reboot -kernel")
	return append(line, os.Getenv("KERNEL"), "-initrd", filepath.Join(dir, "initrd"),
		"-append", "console=ttyS0 quiet cryptomgr.notests panic=-1 "+words)
}

func TestAWholeSystemThatEndsInAPanic(t *testing.T) {
	line := smallSystem(t, "JOBS=2 PANIC=1")
	t.Parallel()
	stored := filepath.Join(t.TempDir(), "boot.emurun")
	r := outcome(t, exec.Command("emutrace", append([]string{"record", "-o", stored, "--"}, line...)...))
	if r.code != 1 || !strings.Contains(r.stderr, "the kernel panicked in do_exit") {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	for _, want := range []struct {
		above, function string
		calls           uint64
	}{
		{"open_pipes", "do_pipe2", 200},
		{"raise", "on_signal", 10},
		{"job", "kernel_clone", 2},
	} {
		var got uint64
		for _, f := range report(t, stored, "-i", "thread:job", "--focus", want.above).Functions {
			if f.Name == want.function {
				got += f.Calls
			}
		}
		if got != want.calls {
			t.Errorf("%s ran %d times under %s, want %d", want.function, got, want.above, want.calls)
		}
	}
}

// BenchmarkSystem boots one that executes 1,000 programs. It reports the wall time as a multiple of plain QEMU's.
func BenchmarkSystem(b *testing.B) {
	if os.Getenv("CI") == "true" {
		b.Skip("it takes minutes")
	}
	line := smallSystem(b, "JOBS=1000")
	start := time.Now()
	run(b, line[0], line[1:]...)
	plain := time.Since(start)
	for _, output := range []string{"boot.pprof", "boot.emurun"} {
		b.Run(output, func(b *testing.B) {
			var megabytes float64
			for b.Loop() {
				megabytes = ownMegabytes(b, append([]string{"record", "-o", filepath.Join(b.TempDir(), output), "--"}, line...))
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/plain.Seconds(), "times-plain")
			b.ReportMetric(megabytes, "MB")
		})
	}
}
