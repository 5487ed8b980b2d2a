package acceptance

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"emutrace/pipeline"
)

// newEndingShop is a workshop with testdata/endings.c as the program ./e.
func newEndingShop(t *testing.T) workshop {
	t.Helper()
	w := newWorkshop(t)
	program := once("endings", func(path string) {
		run(t, triplets[1]+"-gcc", "-g", "-static", "testdata/endings.c", "-o", path)
	})
	shell(t, w.dir, "cp "+program+" e")
	return w
}

// text returns an output without its compression and the escapes of a .trace.
func (w workshop) text(file string) string {
	w.Helper()
	content := read(w, filepath.Join(w.dir, file))
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, err = io.ReadAll(unzipped)
		must(w, err)
	}
	return strings.ReplaceAll(string(content), "%20", " ")
}

func TestEveryEndingReachesEveryOutputAndTheGate(t *testing.T) {
	readBack := []string{"out.trace", "out.csv", "out.hprof", "out.hprof.txt"}
	viewed := []string{"out.pprof", "out.callgrind", "out.pftrace", "out.speedscope.json", "out.html", "out.lcov"}
	outputs := "-q --sample-interval 1 -o out.emurun -o " + strings.Join(slices.Concat(readBack, viewed), " -o ")
	const (
		record   = "ulimit -c 0; emutrace record $OUT "
		squares  = "emutrace convert $OUT --elf $SAMPLES/qemu/squares "
		toServer = `coproc { exec emutrace record $OUT ./e serve; }; read <&$COPROC; job=$COPROC_PID; kill $job; wait $job`
		// Each of these 120 lines is an instruction that takes a cycle, and the clock starts again halfway.
		restarts = `for i in $(seq 60) $(seq 60); do echo "$i clk IT ($i) 00008000 14000000 O EL1h_n : B 0x8000"; done >log
			emutrace convert ${OUT% -o *} log`
	)
	for name, c := range map[string]struct {
		script  string
		status  int
		how     pipeline.How
		caveat  pipeline.CaveatKind
		words   string // that every output has
		passes  bool
		noLines bool
	}{
		"finished": {script: record + "./e child", how: pipeline.RunFinished, passes: true},
		"failed":   {script: record + "./e fail", status: 3, how: pipeline.RunFailed, words: "with status 3"},
		"died": {
			script: record + "./e crash", status: 139, how: pipeline.RunDied, words: "died of SIGSEGV in store",
		},
		"stopped by a signal": {script: toServer, how: pipeline.RunStopped, words: "stopped by SIGTERM"},
		"stopped after a time": {
			script: record + "--stop-after 1s ./e stubborn", how: pipeline.RunStopped, words: "stopped after 1s",
		},
		"stopped after some instructions": {
			script: record + "--stop-after 90000 ./e spin", how: pipeline.RunStopped, words: "000 instructions",
		},
		"cut": {
			script: "head -n -9 $SAMPLES/qemu/squares.log >log; " + squares + "--salvage log",
			how:    pipeline.RunCut, words: "the log ends before the program does",
		},
		"cut while it is recorded": {
			script: record + "--recorder log ./e child", status: 1, how: pipeline.RunCut, words: "the program forks",
		},
		"a child crashes": {
			script: record + "./e child-crash", how: pipeline.RunFinished, caveat: "killed-child",
			words: "forked process died of SIGSEGV in store",
		},
		"a child is killed": {
			script: record + "./e child-kill", how: pipeline.RunFinished, caveat: "killed-child", words: "died of SIGKILL",
		},
		"a child fails": {
			script: record + "./e child-fail", how: pipeline.RunFinished, caveat: "failed-child",
			words: "status that is not 0", passes: true,
		},
		"a child is not traced": {
			script: record + "--no-trace true ./e child-exec", how: pipeline.RunFinished,
			caveat: "untraced", words: "which is not traced",
		},
		"stacks are guessed": {
			script: record + "--recorder log ./e fiber", how: pipeline.RunFinished, caveat: "guessed",
			words: "stacks cannot be trusted", passes: true,
		},
		"the clock goes back": {
			script: restarts, how: pipeline.RunFinished, caveat: "clock-restart", words: "clock went back 1 time",
			passes: true, noLines: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newEndingShop(t)
			w.expect(fmt.Sprintf("OUT=%q SAMPLES=%q; %s", outputs, sample(""), c.script), c.status)
			for _, output := range slices.Concat(readBack, viewed) {
				if hasRoom := output != "out.lcov" || !c.noLines; hasRoom && !strings.Contains(w.text(output), c.words) {
					t.Errorf("%s does not say %q", output, c.words)
				}
			}
			want := report(t, filepath.Join(w.dir, readBack[0])).Ending
			if want.How != c.how || (c.caveat == "") != (want.Caveats == nil) ||
				c.caveat != "" && want.Find(c.caveat) == nil {
				t.Errorf("it ended as %+v", want)
			}
			w.expect("emutrace convert out.emurun -o again.trace && cmp again.trace out.trace", 0)
			for _, output := range readBack {
				if diff := cmp.Diff(want, info(t, filepath.Join(w.dir, output)).Ending); diff != "" {
					t.Errorf("%s: %s", output, diff)
				}
				w.expect("emutrace convert "+output+" -o again.folded", 0, c.words)
				if gate := "emutrace report -q --fail-over 0 --diff " + output + " " + output; c.passes {
					w.expect(gate, 0)
				} else {
					w.expect(gate, 1, "needs two whole runs", c.words)
				}
			}
		})
	}
}

func TestRecordingIsKeptUpToALimit(t *testing.T) {
	w := newEndingShop(t)
	w.expect("emutrace record -o out.trace -- qemu-aarch64 -s 100M ./e deep", 1, "too deep", "wrote out.trace")
	p := report(t, w.trace())
	if p.Ending.How != pipeline.RunStopped || p.Partial == "" || w.calls("step") != 100 {
		t.Errorf("it ended as %+v, after %d steps", p.Ending, w.calls("step"))
	}
}

func TestAMistypedFilterDoesNotCostTheRun(t *testing.T) {
	w := newEndingShop(t)
	w.expect("emutrace record --focus stpe -o out.trace ./e fail", 3, "kept in out.trace.emurun")
	w.expect("emutrace convert out.trace.emurun --focus step -o out.trace", 0, "status 3")
}

func TestStoppedRunsAreJudgedByTheCallsThatEnded(t *testing.T) {
	w := newEndingShop(t)
	w.expect("emutrace record --stop-after 90000 -o base.trace ./e spin", 0)
	const gate = "emutrace report --diff base.trace --fail-over 0 "
	w.expect(gate+"--focus step --stop-after 200000 -- ./e spin", 0)
	w.expect(gate+"--focus main --stop-after 90000 -- ./e spin", 1, "0 calls of the focus ended")
	w.expect(gate+"--focus step -- ./e child-fail", 1, "unlike in the base")
	w.expect(gate+"--focus step -- ./e", 1, "the base is partial")
}

func TestOneSignalReachesTheProgramOnce(t *testing.T) {
	byEachRecorder(t, func(w workshop, flag string) {
		shell(w.T, w.dir,
			triplets[1]+"-gcc -static -o e "+filepath.Join(repository, "cmd/internal/acceptance/testdata/endings.c"))
		for name, c := range map[string]struct {
			mode    string
			targets []int // 1 is emutrace, and -1 its process group
			status  int
		}{
			"to emutrace":                {"serve", []int{1}, 0},
			"to the group, as by Ctrl-C": {"serve", []int{-1}, 0},
			"and a second one kills it":  {"stubborn", []int{1, 1}, 137},
		} {
			emutrace := w.command("exec emutrace record -o out.trace" + flag + "./e " + c.mode)
			emutrace.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := emutrace.StdoutPipe()
			must(w, err)
			must(w, emutrace.Start())
			lines := bufio.NewScanner(stdout)
			for i, target := range c.targets {
				lines.Scan() // "ready", and then "ending"
				must(w, syscall.Kill(target*emutrace.Process.Pid, []syscall.Signal{syscall.SIGTERM, syscall.SIGINT}[i]))
			}
			last := ""
			for lines.Scan() {
				last = lines.Text()
			}
			_ = emutrace.Wait() // the status says it
			if status := emutrace.ProcessState.ExitCode(); status != c.status || status == 0 && last != "1" {
				w.Errorf("%s: status %d, after %q signals", name, status, last)
			}
			if how := report(w, w.trace()).Ending.How; how != pipeline.RunStopped || w.calls("step") != 100 {
				w.Errorf("%s: it is %s, after %d steps", name, how, w.calls("step"))
			}
		}
	})
}

func TestCrashHasItsThreadItsLinesAndNoCountsAfterIt(t *testing.T) {
	source := strings.Split(string(read(t, "testdata/endings.c")), "\n")
	lineOf := func(mark string) int {
		return 1 + slices.IndexFunc(source, func(line string) bool { return strings.Contains(line, "/* "+mark+" */") })
	}
	fault := fmt.Sprintf("store (endings.c:%d) <- ", lineOf("FAULT"))
	amongThreads := fmt.Sprintf("SIGSEGV in %scrash_among_threads (endings.c:%d) <- main", fault, lineOf("CALL"))
	for _, triplet := range triplets {
		t.Run(triplet, func(t *testing.T) {
			t.Parallel()
			program := compile(t, triplet, "testdata/endings.c", "-g", "-O0", "-static")
			byPlugin(t, triplet, func(t *testing.T, r recorder) {
				for mode, words := range map[string][]string{
					"threads":     {amongThreads, "on thread 1 of process 1 (program)"},
					"child-crash": {"process died of SIGSEGV in " + fault, "on thread 2 of process 2"},
					"handler":     {"died of SIGABRT", "give_up", fault},
					"recover":     {"wrote"},
				} {
					dir := t.TempDir()
					got := r.attemptIn(t, dir, "out.lcov", program, mode)
					for _, want := range words {
						if !strings.Contains(got.stderr, want) {
							t.Errorf("%s: %q is not in %q", mode, want, got.stderr)
						}
					}
					coverage, err := os.ReadFile(filepath.Join(dir, "out.lcov"))
					must(t, err)
					_, own, _ := strings.Cut(string(coverage), "endings.c\nFN")
					own, _, _ = strings.Cut(own, "end_of_record")
					for mark, runs := range map[string]int{"BEFORE": 1, "FAULT": 1, "AFTER": 0} {
						if !strings.Contains(own, fmt.Sprintf("\nDA:%d,%d\n", lineOf(mark), runs)) {
							t.Errorf("%s: the line %s did not run %d times", mode, mark, runs)
						}
					}
				}
			})
		})
	}
}

func TestPageHoldsNoSourceAndNoPathsByDefault(t *testing.T) {
	w := newEndingShop(t)
	// The library's path is in the name of its stubs, and that of the mapping in a warning.
	w.expect(`mkdir "private things"; cd "private things"; touch mapping.txt
		printf '#include <stdio.h>\nvoid greet(void) { puts("hello"); /* password */ }\n' >l.c
		echo 'void greet(void); int main(void) { greet(); }' >m.c
		aarch64-linux-gnu-gcc -g -shared -fPIC l.c -o libl.so; aarch64-linux-gnu-gcc -g m.c -o m "$PWD/libl.so"
		emutrace record --mapping "$PWD/mapping.txt" -o ../plain.html ./m
		emutrace record --with-source -o ../quoting.html ./m`, 0, "private things/mapping.txt")
	plain := w.text("plain.html")
	isShown := map[string]bool{"private": false, w.dir: false, "password": false, "l.c": true, "mapping.txt": true}
	for text, want := range isShown {
		if strings.Contains(plain, text) != want {
			t.Errorf("that the page has %q is %v", text, !want)
		}
	}
	if !strings.Contains(w.text("quoting.html"), "password") {
		t.Error("--with-source quotes nothing")
	}
}
