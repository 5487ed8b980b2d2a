package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emutrace/pipeline"
)

// simulated returns the trace in a run's folder, and the flags that give its program.
func simulated(t *testing.T, folder string) (trace string, flags []string) {
	t.Helper()
	return matching(t, filepath.Join(folder, "trace*"))[0], []string{"--elf", filepath.Join(folder, "program.elf")}
}

func matching(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	if len(paths) == 0 {
		t.Fatal("nothing matches", pattern)
	}
	return paths
}

func checkSimulatedRuns(t *testing.T, dir string) {
	t.Helper()
	for _, calls := range matching(t, filepath.Join(dir, "*", "calls.tsv")) {
		folder := filepath.Dir(calls)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			trace, flags := simulated(t, folder)
			if filepath.Base(folder) == "renode-opcode-tasks" {
				checkMergedTasks(t, readCalls(t, calls), report(t, trace, flags...))
			} else {
				readCalls(t, calls).check(t, convert(t, trace, flags...))
			}
		})
	}
}

// checkMergedTasks asks what can be had with no stack pointer: a warning, and each function's total of calls.
func checkMergedTasks(t *testing.T, want truth, got pipeline.Profile) {
	t.Helper()
	if !strings.Contains(strings.Join(got.Warnings, "\n"), "stack pointer") {
		t.Errorf("no warning names the stack pointer: %q", got.Warnings)
	}
	totals := map[string]uint64{}
	for e, count := range want.calls {
		totals[e.callee] += count
	}
	for name, total := range totals {
		if calls := callsNamed(got, name); calls != total {
			t.Errorf("%s has %d calls, want %d", name, calls, total)
		}
	}
}

func callsNamed(p pipeline.Profile, name string) (calls uint64) {
	for _, f := range p.Functions {
		if f.Name == name {
			calls += f.Calls
		}
	}
	return calls
}

func TestSimulatorSamplesMatchTheirTruthTables(t *testing.T) {
	checkSimulatedRuns(t, sample("simulators"))
}

func TestSimulatorRunsMatchTheTruth(t *testing.T) { checkSimulatedRuns(t, shared(t, "simulators")) }

func TestArmsTarmacSamplesMatchTheTruth(t *testing.T) {
	dir := shared(t, "simulators/tarmac")
	for _, program := range []string{"calculator-aarch32", "calculator-aarch64"} {
		stem := filepath.Join(dir, program)
		for _, trace := range matching(t, stem+"-*.tarmac.zst") {
			t.Run(filepath.Base(trace), func(t *testing.T) {
				readCalls(t, stem+".calls.tsv").check(t, convert(t, trace, "--elf", stem+".elf"))
			})
		}
	}
	t.Run("quicksort", func(t *testing.T) {
		p := report(t, filepath.Join(dir, "quicksort.tarmac.zst"), "--elf", filepath.Join(dir, "quicksort.elf"))
		if calls := callsNamed(p, "quicksort"); calls != 27 {
			t.Errorf("got %d calls, want 27", calls)
		}
	})
}

func TestResymNamesASimulatorsTraceThatHadNoProgram(t *testing.T) {
	trace, flags := simulated(t, sample("simulators/spike-both-harts"))
	warnings := report(t, trace).Warnings
	if len(warnings) != 1 || !strings.Contains(warnings[0], "--elf") {
		t.Errorf("want one warning that names --elf, got %q", warnings)
	}
	named := filepath.Join(t.TempDir(), "named.trace")
	run(t, "emutrace", append([]string{"resym", convert(t, trace), "-o", named}, flags...)...)
	got, want := callsNamed(report(t, named), "fib"), callsNamed(report(t, trace, flags...), "fib")
	if got != want || got == 0 {
		t.Errorf("fib has %d calls, want %d", got, want)
	}
}

func TestTicksCountInstructionsOrAreRefused(t *testing.T) {
	log := writeText(t, "Time\tCycle\tPC\tInsn\tDecoded instruction\tRegister and memory contents\n"+
		"20\t10\t00100080\t00000013\tnop\t\n40\t20\t00100084\t00000013\tnop\t\n60\t30\t00100088\t00000013\tnop\t\n")
	if p := report(t, log); p.Unit != "cycles" || p.Time != 21 {
		t.Errorf("got %d %s, want 21 cycles", p.Time, p.Unit)
	}
	if p := report(t, log, "--ticks", "instructions"); p.Unit != "instructions" || p.Time != 3 {
		t.Errorf("got %d %s, want 3 instructions", p.Time, p.Unit)
	}
	r := attempt(t, "emutrace", "report", sample("calls"), "--ticks", "instructions")
	if r.code != 1 || !strings.Contains(r.stderr, "leave out --ticks") {
		t.Errorf("a recording gave exit %d: %s", r.code, r.stderr)
	}
}

func TestNanosecondsSurviveEveryFormatThatIsReadBack(t *testing.T) {
	const events = "nanoseconds,pid,event,name\n5000000001,1,thread,t\n5000000001,1,enter,f\n" +
		"5000000008,1,enter,g\n5000001009,1,exit,g\n5000002004,1,exit,f\n"
	for _, format := range []string{"dmtrace", "events"} {
		file := convert(t, writeText(t, events), "--format", format, "--cpu-mhz", "50")
		if got := string(read(t, convert(t, file, "--format", "events"))); got != events {
			t.Errorf("%s came back as\n%s", format, got)
		}
	}
	key := readTrace(t, read(t, convert(t, writeText(t, events))), nil).Key
	if tick := key.Option("usec-per-tick"); tick != "0.001" {
		t.Errorf("a tick is %q microseconds", tick)
	}
}

func writeText(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}
