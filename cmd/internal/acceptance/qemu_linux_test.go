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

var triplets = []string{"arm-linux-gnueabi", "aarch64-linux-gnu", "riscv64-linux-gnu", "x86_64-linux-gnu"}

func emulatorOf(triplet string) string { return "qemu-" + strings.Split(triplet, "-")[0] }

// compile returns the path of the program.
func compile(t testing.TB, triplet, source string, flags ...string) string {
	t.Helper()
	need(t, emulatorOf(triplet))
	compiler, program := triplet+"-gcc", filepath.Join(t.TempDir(), "program")
	if strings.HasSuffix(source, ".cpp") {
		compiler = triplet + "-g++"
	}
	run(t, compiler, append([]string{"-O2", source, "-o", program}, flags...)...)
	return program
}

// recorder is a way to record: the value of --recorder, and of --qemu if that is not "".
type recorder struct{ name, qemu string }

// byPlugin runs a test with the plugin. For AArch64 it runs it again under the QEMU
// that EMUTRACE_TEST_QEMU names, as the plugin interface differs between versions.
func byPlugin(t *testing.T, triplet string, test func(*testing.T, recorder)) {
	t.Helper()
	t.Run("plugin", func(t *testing.T) { test(t, recorder{name: "plugin"}) })
	if qemu := os.Getenv("EMUTRACE_TEST_QEMU"); qemu != "" && triplet == triplets[1] {
		t.Run("second QEMU", func(t *testing.T) { test(t, recorder{"plugin", qemu}) })
	}
}

// byEach is byPlugin, and also runs the test with the log.
func byEach(t *testing.T, triplet string, test func(*testing.T, recorder)) {
	t.Helper()
	byPlugin(t, triplet, test)
	t.Run("log", func(t *testing.T) { test(t, recorder{name: "log"}) })
}

// arguments are those that record to a file. The command may start with more flags.
func (r recorder) arguments(file string, command ...string) []string {
	flags := []string{"record", "-o", file, "--recorder", r.name}
	if r.qemu != "" {
		flags = append(flags, "--qemu", r.qemu)
	}
	return append(flags, command...)
}

// attemptIn records a program that may fail or leave files. Its stdin holds "x".
func (r recorder) attemptIn(t *testing.T, dir, file string, command ...string) result {
	t.Helper()
	cmd := exec.Command("emutrace", r.arguments(file, command...)...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader("x")
	return outcome(t, cmd)
}

// record returns the path of the trace, and what the program printed.
func (r recorder) record(t testing.TB, command ...string) (file, stdout string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "out.trace")
	got := run(t, "emutrace", r.arguments(file, append([]string{"--"}, command...)...)...)
	if strings.Contains(got.stderr, "another build") {
		t.Error(got.stderr)
	}
	return file, got.stdout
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
		{triplets[3], "calls.c", "calls-arm", "-Os -fcf-protection -fno-plt"},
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
			program := compile(t, b.triplet, shared(t, "recordings/programs/"+b.source), strings.Fields(b.flags)...)
			byEach(t, b.triplet, func(t *testing.T, r recorder) {
				file, _ := r.record(t, program)
				judge(t, file, b.truth, "-calls-only")
			})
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
				program := compile(t, triplet, "testdata/"+c.source)
				byEach(t, triplet, func(t *testing.T, r recorder) {
					file, printed := r.record(t, program, c.argument)
					checkPrintedCalls(t, file, printed)
					if got := report(t, file).Threads; got != c.threads {
						t.Errorf("%d threads, want %d", got, c.threads)
					}
				})
			})
		}
		t.Run(triplet+"/dlopen beside mmap", func(t *testing.T) {
			t.Parallel()
			plugin := func(name string) string {
				return compile(t, triplet, "testdata/plugins.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-DPLUGIN="+name)
			}
			host := filepath.Join(t.TempDir(), "host")
			must(t, os.Rename(compile(t, triplet, "testdata/plugins.c"), host))
			alpha, beta := plugin("alpha"), plugin("beta")
			byEach(t, triplet, func(t *testing.T, r recorder) {
				file, printed := r.record(t, host, "./"+filepath.Base(alpha), beta, filepath.Dir(alpha))
				checkPrintedCalls(t, file, printed)
			})
		})
	}
}

func TestRecordOfAnUnrulyProgram(t *testing.T) {
	program := compile(t, triplets[1], "testdata/unruly.c")
	const wrote = "wrote out.trace"
	cases := map[string]struct {
		only, flags, argument, stdout, said string
		code                                int
	}{
		"stdio and status pass through": {argument: "echo", stdout: "x", said: "to stderr\n", code: 7},
		"a crash is recorded":           {argument: "crash", said: wrote, code: 134},
		"a fork ends it":                {only: "log", argument: "fork", said: "forks", code: 1},
		"a fork is salvaged":            {only: "log", flags: "--salvage", argument: "fork", said: wrote},
		"a fork is followed":            {only: "plugin", argument: "fork", said: wrote},
		"an exec ends it":               {only: "log", argument: "exec", said: `executed "/bin/true"`, code: 1},
		"an exec is followed":           {only: "plugin", argument: "exec", said: "on 2 threads"},
		"it closes descriptor 3":        {argument: "3", said: wrote},
		"it closes the log":             {only: "log", argument: "1023", said: "closed the log's descriptor", code: 1},
		"it closes all descriptors":     {only: "plugin", argument: "1023", said: wrote},
	}
	byEach(t, triplets[1], func(t *testing.T, r recorder) {
		for name, c := range cases {
			if c.only != "" && c.only != r.name {
				continue
			}
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				got := r.attemptIn(t, dir, "out.trace", append(strings.Fields(c.flags), program, c.argument)...)
				if got.code != c.code || got.stdout != c.stdout || !strings.Contains(got.stderr, c.said) {
					t.Errorf("got %+v", got)
				}
				if _, err := os.Stat(filepath.Join(dir, "out.trace")); err != nil {
					t.Errorf("the output: %v", err)
				}
				own, _ := os.ReadFile(filepath.Join(dir, "own-file"))
				if c.argument[0] <= '9' && string(own) != "mine" {
					t.Errorf("the program's own file holds %.80q", own)
				}
			})
		}
	})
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
	byEach(t, triplets[1], func(t *testing.T, r recorder) {
		file, printed := r.record(t, stripped)
		run(t, "emutrace", "resym", "--in-place", file, "--elf", program)
		checkPrintedCalls(t, file, printed)
	})
}
