package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"emutrace/pipeline"
)

func TestForkedChildIsAProcessOfItsOwn(t *testing.T) {
	executed := map[string]string{"fork": "program", "vfork": "true", "system": "sh", "posix_spawn": "true"}
	for _, triplet := range triplets {
		t.Run(triplet, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplet, "testdata/forks.c")
			byPlugin(t, triplet, func(t *testing.T, r recorder) {
				for way, name := range executed {
					t.Run(way, func(t *testing.T) {
						file := filepath.Join(t.TempDir(), "out.trace")
						got := run(t, "emutrace", r.arguments(file, program, way)...)
						checkPrintedCalls(t, file, got.stdout)
						isChild := func(p pipeline.ProcessInfo) bool { return p.Parent != 0 && p.Name == name }
						processes := info(t, file).Processes
						if !slices.ContainsFunc(processes, isChild) {
							t.Errorf("no child is named %s: %+v", name, processes)
						}
						if slices.ContainsFunc(processes, func(p pipeline.ProcessInfo) bool { return len(p.Threads) != 1 }) {
							t.Errorf("a process has not just one thread: %+v", processes)
						}
					})
				}
			})
		})
	}
}

func TestCrashIsNamedWithItsStack(t *testing.T) {
	for _, triplet := range triplets {
		t.Run(triplet, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplet, "testdata/crash.c")
			byPlugin(t, triplet, func(t *testing.T, r recorder) {
				file := filepath.Join(t.TempDir(), "out.trace")
				got := r.attemptIn(t, t.TempDir(), file, program)
				said := regexp.MustCompile(`(?s)SIGSEGV.*\bstore\b.*\bstep\b.*\bmain\b`)
				if got.code != 139 || !said.MatchString(got.stderr) {
					t.Errorf("got %+v", got)
				}
				checkPrintedCalls(t, file, got.stdout)
				if partial := report(t, file).Partial; !strings.Contains(partial, "SIGSEGV") {
					t.Errorf("the trace is partial because %q", partial)
				}
			})
		})
	}
}

func TestFocusedRunsAreEqualInAnyEnvironment(t *testing.T) {
	program := compile(t, triplets[1], "testdata/busy.c")
	byEach(t, triplets[1], func(t *testing.T, r recorder) {
		small, _ := r.record(t, program, "1", "1")
		for i := range 100 {
			t.Setenv("PADDING"+strconv.Itoa(i), "x")
		}
		large, _ := r.record(t, program, "1", "1")
		if whole := report(t, large, "--diff", small); whole.Time <= whole.Base.Time {
			t.Errorf("the environment cost nothing: %d instructions after %d", whole.Time, whole.Base.Time)
		}
		focused := report(t, large, "--diff", small, "--focus", "fib", "--focus", "sort", "--fail-over", "0")
		if focused.Time != focused.Base.Time || len(focused.Functions) > 0 {
			t.Errorf("these differ: %+v", focused.Functions)
		}
	})
}

// callgrindCounts returns the instructions that each function of a command ran itself.
func callgrindCounts(t *testing.T, command ...string) map[string]uint64 {
	t.Helper()
	file := filepath.Join(t.TempDir(), "callgrind.out")
	run(t, "valgrind", append([]string{
		"--tool=callgrind", "--callgrind-out-file=" + file,
		"--compress-strings=no", "--compress-pos=no", "--separate-recs=1", "--skip-plt=no",
	}, command...)...)
	counts := map[string]uint64{}
	function, previous := "", ""
	for line := range strings.SplitSeq(string(read(t, file)), "\n") {
		if name, found := strings.CutPrefix(line, "fn="); found {
			function = name
		}
		// The cost that follows a call is the callee's.
		if cost := costLine.FindStringSubmatch(line); cost != nil && !strings.HasPrefix(previous, "calls=") {
			count, err := strconv.ParseUint(cost[1], 10, 64)
			must(t, err)
			counts[function] += count
		}
		previous = line
	}
	return counts
}

var costLine = regexp.MustCompile(`^\d+ (\d+)$`)

func TestInstructionCountsAreCallgrinds(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplets[3], "testdata/busy.c", "-static", level)
			want := callgrindCounts(t, program, "1", "1")
			byEach(t, triplets[3], func(t *testing.T, r recorder) {
				file, _ := r.record(t, program, "1", "1")
				got := map[string]uint64{}
				for _, f := range report(t, file).Functions {
					got[f.Name] += f.Exclusive
				}
				for _, own := range []string{"main", "work", "sort", "compare", "fib", "format"} {
					if got[own] != want[own] || want[own] == 0 {
						t.Errorf("%s ran %d instructions, and %d under callgrind", own, got[own], want[own])
					}
				}
			})
		})
	}
}

// BenchmarkRecord gives the wall time of recording about 200 million blocks as a multiple of plain QEMU's.
func BenchmarkRecord(b *testing.B) {
	const rounds = "1500"
	program := compile(b, triplets[1], "testdata/busy.c", "-static")
	plugin := recorder{name: "plugin"}
	plugin.record(b, program, "1", "1") // the first run compiles the plugin
	for _, threads := range []string{"1", "4"} {
		start := time.Now()
		run(b, emulatorOf(triplets[1]), program, rounds, threads)
		plain := time.Since(start)
		// An earlier build in $BENCH_BASELINE may be too slow for more than a fiftieth of the work.
		if baseline := os.Getenv("BENCH_BASELINE"); baseline != "" {
			b.Run("baseline/threads="+threads, func(b *testing.B) {
				for b.Loop() {
					run(b, baseline, "record", "-o", filepath.Join(b.TempDir(), "out.pprof"), "--", program, "30", threads)
				}
				b.ReportMetric(50*b.Elapsed().Seconds()/float64(b.N)/plain.Seconds(), "x-qemu")
			})
		}
		for _, format := range []pipeline.Format{pipeline.Pprof, pipeline.Dmtrace} {
			b.Run(string(format)+"/threads="+threads, func(b *testing.B) {
				file := filepath.Join(b.TempDir(), "out")
				for b.Loop() {
					run(b, "emutrace", "record", "--recorder", plugin.name, "--format", string(format), "-o", file,
						"--", program, rounds, threads)
				}
				b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/plain.Seconds(), "x-qemu")
				b.ReportMetric(plain.Seconds(), "qemu-s")
				must(b, os.Remove(file))
			})
		}
	}
}
