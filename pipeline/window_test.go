package pipeline

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// addTimes adds the time of each thread's each call path to times, and returns the warnings.
func addTimes(t *testing.T, times map[string]uint64, input string, o Options) []string {
	t.Helper()
	o.Format = Folded
	folded, summary := convertToMemory(t, input, o)
	for line := range strings.Lines(string(folded)) {
		blank := strings.LastIndex(line, " ")
		time, err := strconv.ParseUint(strings.TrimSpace(line[blank:]), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		times[line[:blank]] += time
	}
	return summary.Warnings
}

// randomLog returns a log whose threads often wake without a call, and the call path that runs in each cycle.
func randomLog(random *rand.Rand) (log string, running []string) {
	log = "cycle,pid,event,name\n"
	var stacks [3][]string
	for pid := range stacks {
		log += fmt.Sprintf("0,%d,thread,t%[1]d\n0,%[1]d,enter,app.A.main()V\n", pid+1)
		stacks[pid] = []string{fmt.Sprintf("t%d (pid %[1]d)", pid+1), "app.A.main()V"}
	}
	for range 60 {
		pid := random.IntN(len(stacks))
		stack := stacks[pid]
		row := fmt.Sprintf("thread,t%d", pid+1)
		switch choice := random.IntN(4); {
		case choice == 0:
			name := fmt.Sprintf("app.A.f%d()V", random.IntN(3))
			stack = append(stack, name)
			row = "enter," + name
		case choice == 1 && len(stack) > 2:
			stack = stack[:len(stack)-1]
			row = "exit,"
		}
		stacks[pid] = stack
		log += fmt.Sprintf("%d,%d,%s\n", len(running), pid+1, row)
		for range random.IntN(20) {
			running = append(running, strings.Join(stack, ";"))
		}
	}
	return log + fmt.Sprintf("%d,1,thread,t1\n", len(running)), running
}

func TestWindowOfALogHasTheCyclesThatRanInIt(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		log, running := randomLog(random)
		for from := 0; from < len(running); {
			to := min(from+1+random.IntN(200), len(running))
			want := map[string]uint64{}
			for _, path := range running[from:to] {
				want[path]++
			}
			view := View{From: uint64(from), To: uint64(to), Frames: []Frames{MixedFrames, JavaFrames}[seed%2]}
			got := map[string]uint64{}
			warnings := addTimes(t, got, Stdio, Options{View: view, Stdin: strings.NewReader(log)})
			if !maps.Equal(got, want) || strings.Contains(fmt.Sprint(warnings), "window") {
				t.Fatalf("seed %d, %d to %d: %q\ngot  %v\nwant %v", seed, from, to, warnings, got, want)
			}
			from = to
		}
	}
}

func TestAdjacentWindowsOfARecordingSumToTheWhole(t *testing.T) {
	const input = "../testdata/shop"
	for name, view := range map[string]View{
		"all frames":    {},
		"no kernel":     {KernelFrames: KernelNone},
		"kernel thread": {KernelFrames: KernelThread},
		"Java frames":   {Frames: JavaFrames},
	} {
		whole, sum := map[string]uint64{}, map[string]uint64{}
		addTimes(t, whole, input, Options{View: view})
		for _, to := range []uint64{1_500_001, 2_000_003, 0} {
			view.From, view.To = view.To, to
			if warnings := addTimes(t, sum, input, Options{View: view}); strings.Contains(fmt.Sprint(warnings),
				"window") {
				t.Errorf("%s: %q", name, warnings)
			}
		}
		if len(whole) == 0 || !maps.Equal(sum, whole) {
			t.Errorf("%s: the windows' %d paths differ from the whole's %d", name, len(sum), len(whole))
		}
	}
}

func TestAPipedLogIsSpooledInTheGivenDirectory(t *testing.T) {
	const log = "cycle,event,address\n1,enter,4096\n2,exit,\n"
	for dir, isUsable := range map[string]bool{t.TempDir(): true, t.TempDir() + "/missing": false} {
		o := ReportOptions{Options: Options{Stdin: strings.NewReader(log), SpoolDir: dir}}
		if _, err := Report(t.Context(), Stdio, "", o); (err == nil) != isUsable {
			t.Errorf("with a usable spool directory %v: got %v", isUsable, err)
		}
	}
}
