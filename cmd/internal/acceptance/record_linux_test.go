package acceptance

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"emutrace/pipeline"
)

// workshop is a directory with the program ./p, and with a cache and temporary files of its own.
type workshop struct {
	*testing.T
	dir string
}

// standIns are QEMUs that lack something.
const standIns = `
cat >no-plugins <<'END'
#!/bin/sh
case "$*" in
  *-plugin*) echo "qemu: unknown option 'plugin'" >&2; exit 1 ;;
  *trace:*) echo "Log items (comma separated):"; exit 1 ;;
  -h) qemu-aarch64 -h | grep -v plugin; exit ;;
esac
exec qemu-aarch64 "$@"
END
cat >refuses-plugins <<'END'
#!/bin/sh
case "$*" in *-plugin*) echo "plugin is too old" >&2; exit 1 ;; esac
exec qemu-aarch64 "$@"
END
chmod +x no-plugins refuses-plugins
`

func newWorkshop(t *testing.T) workshop {
	t.Helper()
	t.Parallel()
	need(t, "cc")
	if !strings.Contains(attempt(t, "qemu-aarch64", "-h").stdout, "-plugin") {
		absent(t, "a QEMU with plugins")
	}
	program := once("launched", func(path string) {
		run(t, triplets[1]+"-gcc", "-O2", "-static", "testdata/launched.c", "-o", path)
	})
	w := workshop{t, t.TempDir()}
	shell(t, w.dir, "mkdir tmp; cp "+program+" p"+standIns)
	return w
}

func (w workshop) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = w.dir
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+w.dir+"/cache", "TMPDIR="+w.dir+"/tmp", "CC=", "TERM=xterm")
	return cmd
}

// expect runs a script that must end with a status, and say some words on stderr.
func (w workshop) expect(script string, status int, words ...string) result {
	w.Helper()
	r := outcome(w, w.command(script))
	for _, word := range words {
		if !strings.Contains(r.stderr, word) {
			w.Errorf("%s: %q is not in %q", script, word, r.stderr)
		}
	}
	if r.code != status {
		w.Errorf("%s: status %d, want %d: %s", script, r.code, status, r.stderr)
	}
	if left, _ := os.ReadDir(filepath.Join(w.dir, "tmp")); len(left) > 0 {
		w.Errorf("%s left %v", script, left)
	}
	return r
}

func byEachRecorder(t *testing.T, test func(w workshop, flag string)) {
	t.Helper()
	for _, name := range []string{"plugin", "log"} {
		t.Run(name, func(t *testing.T) { test(newWorkshop(t), " --recorder "+name+" ") })
	}
}

func TestPluginIsCompiledOnceAndSurvivesItsCache(t *testing.T) {
	w := newWorkshop(t)
	const byPlugin = "emutrace record -q --recorder plugin -o out.trace ./p"
	w.expect(byPlugin+" & "+byPlugin+"; wait $!", 0)
	if r := w.expect("ls -A cache/emutrace", 0); strings.Count(r.stdout, "\n") != 1 {
		t.Errorf("two first runs left %q", r.stdout)
	}
	w.expect("CC=false "+byPlugin, 0)
	w.expect("truncate -s 5000 cache/emutrace/*; CC=false "+byPlugin, 1, "false cannot build the plugin")
	w.expect("CC=aarch64-linux-gnu-gcc "+byPlugin+"; CC=false "+byPlugin, 0)
	w.expect("XDG_CACHE_HOME=$PWD/p "+byPlugin, 0)
}

func TestPluginIsNotTakenFromWhereOthersCanWrite(t *testing.T) {
	w := newWorkshop(t)
	const byPlugin = "emutrace record -q --recorder plugin -o out.trace ./p"
	w.expect(byPlugin, 0)
	changes := map[string]string{"chmod o+w cache/emutrace": "chmod o-w cache/emutrace",
		"chmod g+w cache/emutrace/*": "chmod g-w cache/emutrace/*"}
	if os.Geteuid() == 0 {
		changes["chown 1 cache/emutrace"] = "chown 0 cache/emutrace"
	}
	for change, undo := range changes {
		w.expect(change+"; CC=false "+byPlugin, 1, "false cannot build the plugin")
		w.expect(undo+"; CC=false "+byPlugin, 0)
	}
}

func TestFallingBackToTheLogTakesOneLine(t *testing.T) {
	w := newWorkshop(t)
	for _, c := range []struct{ start, cause, wayOut string }{
		{"CC=nothing emutrace record", "no C compiler 'nothing'", "apt install gcc"},
		{"emutrace record --qemu ./no-plugins", "no plugin support", "--qemu"},
		{"emutrace record --qemu ./refuses-plugins", "plugin is too old", "--qemu"},
	} {
		r := w.expect(c.start+" -o out.trace ./p 2>&1", 0)
		notice, rest, _ := strings.Cut(r.stdout, "\n")
		if !strings.Contains(notice, c.cause) || !strings.Contains(notice, c.wayOut) ||
			!strings.HasPrefix(rest, "ran\n") {
			t.Errorf("%s said %q", c.start, r.stdout)
		}
		if r := w.expect(c.start+" -q -o out.trace ./p", 0); r.stderr != "" {
			t.Errorf("%s -q said %q", c.start, r.stderr)
		}
		if r := w.expect(c.start+" --recorder plugin -o out.trace ./p", 1, c.cause); r.stdout != "" {
			t.Errorf("%s ran the program though the plugin cannot work", c.start)
		}
	}
}

func TestOwnQEMULine(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		start := "emutrace record -o out.trace" + flag + "-- "
		if r := w.expect(start+"$(type -p qemu-aarch64) -cpu max --E WORD=-L -0 x p", 0); r.stdout != "-L\n" {
			w.Errorf("the program printed %q", r.stdout)
		}
		w.expect(start+"qemu-aarch64 -cpu nothing ./p", 1, "QEMU did not run it")
		w.expect("ln -s /usr/aarch64-linux-gnu root; aarch64-linux-gnu-gcc -o dynamic "+
			filepath.Join(repository, "cmd/internal/acceptance/testdata/launched.c"), 0)
		w.expect(start+"qemu-aarch64 -L root ./dynamic", 0, "wrote")
		w.expect(start+"qemu-aarch64 -L tmp ./dynamic", 1, "-L tmp has no /lib/ld-linux")
	})
}

func TestCommandsThatCannotBeRecorded(t *testing.T) {
	w := newWorkshop(t)
	const start = "emutrace record -o out.trace "
	w.expect("echo text >text; chmod +x text; "+start+"./text", 1, "not an ELF file")
	w.expect(`cp p mips; printf '\10' | dd of=mips bs=1 seek=18 conv=notrunc; `+start+"./mips", 1, "processor (MIPS)")
	w.expect(start+"qemu-system-arm -kernel p", 1, "use qemu-system-aarch64")
	w.expect(start+"qemu-arm ./p", 1, "use qemu-aarch64")
	w.expect(start+"qemu-aarch64 -cpu max", 2, "no program")
	w.expect(start+"--qemu ./no-plugins qemu-aarch64 ./p", 2, "--qemu does not apply")
	w.expect(start+"--recorder log qemu-aarch64 -d exec ./p", 1, "leave out -d")
	w.expect(start+"--recorder plugn ./p", 2, "plugin")
	w.expect("emutrace report out.trace -- ./p", 2, "both an input")
	w.expect("emutrace report out.trace --recorder log", 2, "only to a program")
	if r := w.expect("emutrace report --diff missing -- ./p", 1, "missing"); strings.Contains(r.stderr, "ran") {
		t.Error("the program ran though there is no base")
	}
}

func TestCommandInPlaceOfAnInput(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		for _, verb := range []string{"report", "info", "dump", "dump --stack-at 100", "dump -i thread:*"} {
			r := w.expect("emutrace "+verb+" -q"+flag+"-- ./p", 0)
			if r.stderr != "ran\n" || r.stdout == "" || strings.HasPrefix(r.stdout, "ran") {
				w.Errorf("%s: got %.200q and %q", verb, r.stdout, r.stderr)
			}
			if r := w.expect("emutrace "+verb+" -q"+flag+"-- ./p fail", 3, "failed with status 3"); r.stdout == "" {
				w.Errorf("%s of a failing program has no result", verb)
			}
		}
		w.expect("emutrace record -o base.trace"+flag+"./p; emutrace report -- base.trace", 0)
		gate := "emutrace report --diff base.trace --fail-over 20" + flag + "-- ./p "
		w.expect(gate, 0)
		w.expect(gate+"more", 1, "total time grew")
		w.expect(gate+"abort", 134, "partial")
	})
}

func TestReportOfAProgramFromGo(t *testing.T) {
	w := newWorkshop(t)
	var printed strings.Builder
	command := []string{w.dir + "/p", "fail"}
	program := &pipeline.Program{Command: command, Stderr: &printed, Recorder: pipeline.LogRecorder}
	options := pipeline.ReportOptions{Program: program}
	options.Stdin = strings.NewReader("")
	profile, err := pipeline.Report(t.Context(), "", "", options)
	if failure, ok := errors.AsType[*pipeline.ExitError](err); !ok || failure.Status != 3 {
		t.Errorf("got the error %v", err)
	}
	if profile == nil || profile.Calls == 0 || printed.String() != "ran\n" {
		t.Errorf("got %v, and the program printed %q", profile, printed.String())
	}
}

// startWaiting records a program that waits for ever. The pipe that it returns ends when both processes have.
func (w workshop) startWaiting(flag, mode string) (emutrace *exec.Cmd, qemu int, pipe *os.File) {
	w.Helper()
	pipe, end, err := os.Pipe()
	must(w, err)
	w.Cleanup(func() { _ = pipe.Close() })
	must(w, pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	emutrace = w.command("exec emutrace record -o out.trace" + flag + "./p " + mode)
	emutrace.Stdout = end
	must(w, emutrace.Start())
	w.Cleanup(func() { _ = emutrace.Process.Kill() })
	must(w, end.Close())
	line, err := bufio.NewReader(pipe).ReadString('\n')
	must(w, err)
	qemu, err = strconv.Atoi(strings.TrimSpace(line))
	must(w, err)
	return emutrace, qemu, pipe
}

func TestQEMUEndsWithEmutrace(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM} {
			emutrace, _, pipe := w.startWaiting(flag, "wait")
			must(w, emutrace.Process.Signal(signal))
			_, err := io.ReadAll(pipe)
			must(w, err)
			if emutrace.Wait() == nil {
				w.Errorf("%v: it succeeded", signal)
			}
			if signal == syscall.SIGKILL {
				w.expect("test ! -e out.trace", 0)
			} else {
				w.expect("emutrace report out.trace; rm out.trace", 0, "stopped by "+unix.SignalName(signal))
			}
		}
	})
}

func TestSleepingChildEndsWhenEmutraceIsKilled(t *testing.T) {
	emutrace, child, pipe := newWorkshop(t).startWaiting(" --recorder plugin ", "fork")
	must(t, emutrace.Process.Kill())
	_ = emutrace.Wait()
	if _, err := io.ReadAll(pipe); err != nil {
		_ = syscall.Kill(child, syscall.SIGKILL)
		t.Fatalf("the child still runs: %v", err)
	}
}

func TestStackOverflowIsKeptWithoutItsDeepestFrames(t *testing.T) {
	newWorkshop(t).expect("ulimit -c 0; emutrace record -o out.folded.zst -- qemu-aarch64 -s 8M ./p overflow",
		128+int(syscall.SIGSEGV), "died of SIGSEGV in descend", "calls deeper than 16,", "wrote out.folded.zst")
}

func TestKilledQEMULeavesAPartialTrace(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			emutrace, qemu, pipe := w.startWaiting(flag, "wait")
			must(w, syscall.Kill(qemu, signal))
			_, err := io.ReadAll(pipe)
			must(w, err)
			_ = emutrace.Wait()
			var profile pipeline.Profile
			reported := w.expect("emutrace report --json out.trace; rm out.trace", 0)
			must(w, json.Unmarshal([]byte(reported.stdout), &profile))
			if status := emutrace.ProcessState.ExitCode(); status != 128+int(signal) || profile.Partial == "" {
				w.Errorf("%v: status %d, partial %q", signal, status, profile.Partial)
			}
		}
	})
}

func TestProgressStaysInTheTitle(t *testing.T) {
	need(t, "script")
	byEachRecorder(t, func(w workshop, flag string) {
		screen := w.expect("script -qec 'emutrace record -o out.trace"+flag+"./p nap' /dev/null", 0).stdout
		titles := regexp.MustCompile("\x1b]2;[^\a]*\a|\x1b\\[2[23];2t")
		if !strings.Contains(screen, "million instructions\a") || !strings.Contains(screen, "\x1b[23;2t") ||
			!strings.HasPrefix(titles.ReplaceAllString(screen, ""), "half ran\r\n") {
			w.Errorf("the terminal got %q", screen)
		}
	})
}
