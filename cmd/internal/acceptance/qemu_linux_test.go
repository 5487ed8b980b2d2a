package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var triplets = []string{"arm-linux-gnueabi", "aarch64-linux-gnu", "riscv64-linux-gnu"}

func emulatorOf(triplet string) string { return "qemu-" + strings.Split(triplet, "-")[0] }

// compile returns the path of the program.
func compile(t *testing.T, triplet, source string, flags ...string) string {
	t.Helper()
	need(t, emulatorOf(triplet))
	compiler, program := triplet+"-gcc", filepath.Join(t.TempDir(), "program")
	if strings.HasSuffix(source, ".cpp") {
		compiler = triplet + "-g++"
	}
	run(t, compiler, append([]string{"-O2", source, "-o", program}, flags...)...)
	return program
}

// record returns the path of the trace, and what the program printed.
func record(t *testing.T, command ...string) (file, stdout string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "out.trace")
	r := run(t, "emutrace", append([]string{"record", "-o", file, "--"}, command...)...)
	if strings.Contains(r.stderr, "another build") {
		t.Error(r.stderr)
	}
	return file, r.stdout
}

func TestRecordedProgramsMatchTheTruth(t *testing.T) {
	type build struct{ triplet, source, truth, flags string }
	builds := []build{
		{triplets[0], "calls.c", "calls-arm", "-mthumb"},
		{triplets[0], "calls.c", "calls-arm", "-mthumb -march=armv7-a"},
		{triplets[1], "calls.c", "calls-arm", "-mbranch-protection=standard -march=armv8.5-a"},
		{triplets[1], "shapes.cpp", "shapes", "-mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a"},
		{triplets[1], "calls.c", "calls-arm", "-static-pie"},
		{triplets[2], "calls.c", "calls-arm", "-msave-restore -no-pie"},
	}
	for _, triplet := range triplets {
		for _, flags := range []string{"-static", ""} {
			builds = append(builds, build{triplet, "calls.c", "calls-arm", flags},
				build{triplet, "deep.c", "deep", flags}, build{triplet, "shapes.cpp", "shapes", flags})
		}
	}
	for _, b := range builds {
		t.Run(b.triplet+"/"+b.source+b.flags, func(t *testing.T) {
			t.Parallel()
			file, _ := record(t,
				compile(t, b.triplet, shared(t, "recordings/programs/"+b.source), strings.Fields(b.flags)...))
			judge(t, file, b.truth, "-calls-only")
		})
	}
}

// checkPrintedCalls compares a trace with the calls that its program says it made.
func checkPrintedCalls(t *testing.T, file, printed string) {
	t.Helper()
	calls := map[string]uint64{}
	for _, f := range report(t, file, "--callers", "*").Functions {
		for _, callee := range f.Callees {
			calls[f.Name+" "+callee.Name] += callee.Calls
		}
	}
	for line := range strings.Lines(printed) {
		pair := line[:strings.LastIndex(line, " ")]
		if got := fmt.Sprintln(pair, calls[pair]); got != line {
			t.Errorf("got %swant %s", got, line)
		}
	}
	if printed == "" {
		t.Error("the program printed no calls")
	}
}

func TestCallsStayExactAmongSignalsAndThreads(t *testing.T) {
	for _, triplet := range triplets {
		for name, c := range map[string]struct {
			source, argument string
			threads          int
		}{
			"a timer":               {"timer.c", "1", 1},
			"a timer among threads": {"timer.c", "3", 3},
			"two waves of threads":  {"waves.c", "", 7},
			"a jump out of a fault": {"faults.c", "", 1},
		} {
			t.Run(triplet+"/"+name, func(t *testing.T) {
				t.Parallel()
				file, printed := record(t, compile(t, triplet, "testdata/"+c.source), c.argument)
				checkPrintedCalls(t, file, printed)
				if got := report(t, file).Threads; got != c.threads {
					t.Errorf("%d threads, want %d", got, c.threads)
				}
			})
		}
		t.Run(triplet+"/dlopen beside mmap", func(t *testing.T) {
			t.Parallel()
			plugin := func(name string) string {
				return compile(t, triplet, "testdata/plugins.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-DPLUGIN="+name)
			}
			host := filepath.Join(t.TempDir(), "host")
			must(t, os.Rename(compile(t, triplet, "testdata/plugins.c"), host))
			alpha := plugin("alpha")
			file, printed := record(t, host, "./"+filepath.Base(alpha), plugin("beta"), filepath.Dir(alpha))
			checkPrintedCalls(t, file, printed)
		})
	}
}

func TestRecordOfAnUnrulyProgram(t *testing.T) {
	program := compile(t, triplets[1], "testdata/unruly.c")
	for name, c := range map[string]struct {
		flags, argument, stdout, said string
		code                          int
	}{
		"stdio and status pass through": {argument: "echo", stdout: "x", said: "to stderr\n", code: 7},
		"a crash is recorded":           {argument: "crash", said: "wrote out.trace", code: 134},
		"a fork is refused":             {argument: "fork", said: "forks", code: 1},
		"a fork is salvaged":            {flags: "--salvage", argument: "fork", said: "wrote out.trace"},
		"an exec is refused":            {argument: "exec", said: "execve", code: 1},
		"it closes descriptor 3":        {argument: "3", said: "wrote out.trace"},
		"it closes all descriptors":     {argument: "1023", said: "closed the log's descriptor", code: 1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("emutrace", slices.Concat([]string{"record", "-o", "out.trace"},
				strings.Fields(c.flags), []string{program, c.argument})...)
			cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader("x")
			if r := outcome(t, cmd); r.code != c.code || r.stdout != c.stdout || !strings.Contains(r.stderr, c.said) {
				t.Errorf("got %+v", r)
			}
			if _, err := os.Stat(filepath.Join(cmd.Dir, "out.trace")); (err == nil) != (c.code != 1) {
				t.Errorf("the output: %v", err)
			}
			own, _ := os.ReadFile(filepath.Join(cmd.Dir, "own-file"))
			if c.argument[0] <= '9' && string(own) != "mine" {
				t.Errorf("the program's own file holds %.80q", own)
			}
		})
	}
}

func TestRecordSaysWhatToInstall(t *testing.T) {
	cmd := exec.Command("emutrace", "record", "-o", filepath.Join(t.TempDir(), "out.html"), sample("qemu/fib"))
	cmd.Env = []string{"PATH=" + t.TempDir()}
	if r := outcome(t, cmd); r.code != 1 || !strings.Contains(r.stderr, "apt install qemu-user") {
		t.Errorf("got %+v", r)
	}
}

func TestLogWithoutAnItemIsRefusedWithTheRightCommand(t *testing.T) {
	const all = "in_asm,exec,nochain,page,strace,trace:target_mmap,trace:target_mmap_complete"
	program, log := compile(t, triplets[2], "testdata/waves.c"), filepath.Join(t.TempDir(), "log")
	for item := range strings.SplitSeq(all, ",") {
		others := slices.DeleteFunc(strings.Split(all, ","), func(other string) bool { return other == item })
		run(t, "qemu-riscv64", "-L", "/usr/"+triplets[2], "-D", log, "-d", strings.Join(others, ","), program)
		r := attempt(t, "emutrace", "report", log, "--elf", program)
		if strings.HasPrefix(item, "trace:") {
			if r.code != 0 {
				t.Errorf("without %s, which is optional: %+v", item, r)
			}
			continue
		}
		reason, remedy, _ := strings.Cut(r.stderr, ";")
		if r.code != 1 || !strings.Contains(reason, item) || !strings.Contains(remedy, all) {
			t.Errorf("without %s: %+v", item, r)
		}
	}
}

func TestRecordOfAStrippedProgramIsNamedLater(t *testing.T) {
	program := compile(t, triplets[1], "testdata/waves.c")
	stripped := filepath.Join(t.TempDir(), "stripped")
	run(t, triplets[1]+"-strip", "-o", stripped, program)
	file, printed := record(t, stripped)
	run(t, "emutrace", "resym", "--in-place", file, "--elf", program)
	checkPrintedCalls(t, file, printed)
}
