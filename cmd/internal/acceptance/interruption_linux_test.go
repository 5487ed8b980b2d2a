package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// checkUntouched wants a failure that left the directory with only its old output.
func checkUntouched(t *testing.T, dir string, r result, cause string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	if r.code != 1 || !strings.Contains(r.stderr, cause) || len(entries) != 1 ||
		string(read(t, filepath.Join(dir, "out"))) != "old\n" {
		t.Errorf("exit %d, files %v: %s", r.code, entries, r.stderr)
	}
}

func withOldOutput(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, "echo old >out")
	return dir
}

func TestFullDisk(t *testing.T) {
	// The spool of this sample has 315 kB and the output 410 kB, so each is hit once.
	for _, kilobytes := range []string{"100", "350"} {
		dir := withOldOutput(t)
		r := attempt(t, "bash", "-c", `ulimit -f $0; exec emutrace convert "$1" -o "$2"/out`, kilobytes,
			sample("calls"), dir)
		checkUntouched(t, dir, r, "file too large")
	}
	r := attempt(t, "emutrace", "convert", sample("calls"), "-o", "/dev/full")
	if r.code != 1 || !strings.Contains(r.stderr, "cannot write /dev/full: no space left") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
}

func TestReadOnlyTarget(t *testing.T) {
	dir := withOldOutput(t)
	must(t, os.Chmod(filepath.Join(dir, "out"), 0o444))
	checkUntouched(t, dir, attempt(t, "emutrace", "convert", sample("calls"), "-o", filepath.Join(dir, "out")),
		"it is read-only")
	// Not even root can write here.
	r := attempt(t, "emutrace", "convert", sample("calls"), "-o", "/proc/out.trace")
	if r.code != 1 || !strings.Contains(r.stderr, "cannot write /proc/out.trace") {
		t.Errorf("exit %d: %s", r.code, r.stderr)
	}
}

func TestSignalsStopAJobCleanly(t *testing.T) {
	need(t, "tar")
	packed := shell(t, sample(""), "tar c shop").stdout
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		dir := withOldOutput(t)
		var said strings.Builder
		job := exec.Command("emutrace", "convert", "-", "-o", filepath.Join(dir, "out"))
		job.Stderr = &said
		stdin, err := job.StdinPipe()
		must(t, err)
		must(t, job.Start())
		// This is more than a pipe holds, so the job is under way when it returns.
		_, err = stdin.Write([]byte(packed[:len(packed)/2]))
		must(t, err)
		must(t, job.Process.Signal(signal))
		_ = job.Wait()
		checkUntouched(t, dir, result{stderr: said.String(), code: job.ProcessState.ExitCode()},
			"emutrace: interrupted")
	}
}

func TestClosedStdoutEndsQuietly(t *testing.T) {
	r := shell(t, t.TempDir(), `emutrace convert $SAMPLES/calls | head -c 8 || echo " ${PIPESTATUS[0]}"`)
	if r.stdout != "*version 1\n" || r.stderr != "" {
		t.Errorf("got %q and %q", r.stdout, r.stderr)
	}
}
