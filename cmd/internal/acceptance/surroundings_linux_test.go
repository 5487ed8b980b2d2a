package acceptance

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"emutrace/pipeline"
)

const oneCall = "cycle,event,name\n1,enter,a.a.b()V\n9,exit\n"

func TestJobUnderNohupSurvivesAHangUp(t *testing.T) {
	need(t, "nohup")
	job := exec.Command("nohup", "emutrace", "convert", "-", "-o", filepath.Join(t.TempDir(), "out.trace"))
	stdin, err := job.StdinPipe()
	must(t, err)
	must(t, job.Start())
	// This is more than a pipe holds, so the job is under way when it returns.
	_, err = stdin.Write([]byte(oneCall + strings.Repeat("9,enter,f\n9,exit\n", 100_000)))
	must(t, err)
	must(t, job.Process.Signal(syscall.SIGHUP))
	_, err = stdin.Write([]byte(strings.Repeat("9,enter,f\n9,exit\n", 100_000)))
	must(t, errors.Join(err, stdin.Close(), job.Wait()))
}

func TestCancellingEndsAWaitOnAFIFO(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(fifo, 0o600))
	for role, paths := range map[string]struct{ input, mapping, output string }{
		"input":   {fifo, "", os.DevNull},
		"mapping": {sample("calls"), fifo, os.DevNull},
		"output":  {sample("calls"), "", fifo},
	} {
		// The test fails only by hanging, so it does not depend on how long this is.
		const wait = 200 * time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		_, err := pipeline.Convert(ctx, paths.input, paths.output,
			pipeline.Options{Symbols: pipeline.Symbols{Mapping: paths.mapping}})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("as the %s: got %v", role, err)
		}
	}
}

func TestSymbolsThroughAPipe(t *testing.T) {
	r := shell(t, t.TempDir(), `mkdir shelf; printf '`+oneCall+`' >shelf/run.csv; export TMPDIR=/nonexistent
		mapping() { printf 'shop.Till -> a.a:\n    void %s() -> b\n' $1; }
		for name in first first second; do
			emutrace batch shelf -o out --spool-dir . --mapping <(mapping $name) 2>&1 >/dev/null
		done
		grep -ac second out/run.trace
		emutrace report shelf/run.csv --diff shelf/run.csv --spool-dir . --mapping <(mapping pay | gzip) | tail -1`)
	const want = `emutrace: 1 converted, 0 up to date, 0 failed
emutrace: 0 converted, 1 up to date, 0 failed
emutrace: 1 converted, 0 up to date, 0 failed
1
No function has changed.
`
	if r.stdout != want {
		t.Errorf("got %s", r.stdout)
	}
}

func TestResymKeepsModeOwnerAndAttributes(t *testing.T) {
	file := convert(t, sample("calls"))
	must(t, os.Chmod(file, 0o640))
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		must(t, os.Chown(file, owner, owner))
	}
	hasAttributes := unix.Setxattr(file, "user.origin", []byte("lab 3"), 0) == nil
	run(t, "emutrace", "resym", file, "-r", sample("symbols"), "-o", file+".copy")
	run(t, "emutrace", "resym", "--in-place", file, "-r", sample("symbols"))

	var renamed, copied unix.Stat_t
	must(t, errors.Join(unix.Stat(file, &renamed), unix.Stat(file+".copy", &copied)))
	if renamed.Mode&0o777 != 0o640 || copied.Mode&0o777 != 0o640 || int(renamed.Uid) != owner {
		t.Errorf("modes %o and %o, owner %d", renamed.Mode, copied.Mode, renamed.Uid)
	}
	value := make([]byte, len("lab 3"))
	if _, err := unix.Getxattr(file, "user.origin", value); hasAttributes && string(value) != "lab 3" {
		t.Errorf("the attribute is %q: %v", value, err)
	}
	if !strings.Contains(string(read(t, file)), "long_jumps") {
		t.Error("it was not renamed")
	}
}
