package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
	"emutrace/pipeline"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/format/tracefile"
)

// In this run, tick is called once and begins two interrupts, and uart nests in the second. The last never returns.
const interrupted = "1 0 0 +main; 1 10 10 +tick; 1 11 11 +sample; 1 13 13 -sample; 1 15 15 -tick; " +
	"1 20 20 +irq_tick; 1 30 30 -irq_tick; " +
	"1 40 40 +irq_tick; 1 42 42 +sample; 1 44 44 +irq_uart; 1 48 48 -irq_uart; 1 60 60 -sample; 1 65 65 -irq_tick; " +
	"1 99 99 +irq_uart; 1 100 100 -irq_uart; 1 100 100 -main"

// firmwareTrace saves that run, whose deepest stack is main and then sample some times.
func firmwareTrace(t *testing.T, recursion int) string {
	t.Helper()
	dir := t.TempDir()
	spool, err := os.Create(filepath.Join(dir, "spool"))
	check(t, err)
	defer spool.Close()
	table := new(event.Table)
	w := tracefile.NewWriter(table, spool, dmtrace.Version3, 0)
	eventtest.Feed(t, table, w, interrupted)
	const main, sample = 0, 2
	path := append([]event.MethodID{main}, slices.Repeat([]event.MethodID{sample}, recursion)...)
	table.SetStackUse(0, event.StackUse{Bytes: 96, Path: path})
	var file bytes.Buffer
	check(t, w.Finish(&file))
	saved := filepath.Join(dir, "run.trace")
	check(t, os.WriteFile(saved, file.Bytes(), 0o666))
	return saved
}

func TestInterruptsAreMeasured(t *testing.T) {
	saved := firmwareTrace(t, 1)
	for name, c := range map[string]struct {
		view pipeline.View
		want string
	}{
		"whole run": {pipeline.View{}, "[{tick 2 10 17.5 25} {uart 2 4 4 4}] [{tick {sample 1 25 25 25}}]"},
		"cut by a window": {pipeline.View{From: 28, To: 70},
			"[{tick 2 25 25 25} {uart 1 4 4 4}] [{tick {sample 1 25 25 25}}]"},
		"handler removed": {pipeline.View{Exclude: []string{"tick"}}, "[{uart 2 4 4 4}] []"},
		"all removed":     {pipeline.View{Exclude: []string{":kernel"}}, "[] []"},
	} {
		o := pipeline.ReportOptions{Interrupts: true}
		o.View = c.view
		r, err := pipeline.Report(t.Context(), saved, "", o)
		check(t, err)
		if got := fmt.Sprint(r.Interrupts, r.InterruptCallees); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestRecordingSaysThatItMarksNoInterrupts(t *testing.T) {
	r, err := pipeline.Report(t.Context(), "../testdata/calls", "", pipeline.ReportOptions{Interrupts: true})
	check(t, err)
	if r.Interrupts == nil || !strings.Contains(strings.Join(r.Warnings, ""), "no interrupts were found") {
		t.Errorf("got %v and %q", r.Interrupts, r.Warnings)
	}
}

func TestHandlersAreTreatedAsKernelFrames(t *testing.T) {
	saved := firmwareTrace(t, 1)
	const task = "main 1 59; tick 1 3; sample 1 2"
	for name, c := range map[string]struct {
		view pipeline.View
		want string
	}{
		"none": {pipeline.View{KernelFrames: "none"}, "main 1 95; tick 1 3; sample 1 2"},
		"thread": {pipeline.View{KernelFrames: "thread"},
			task + "; (kernel) 0 0; tick 2 17; sample 1 14; uart 1 4; uart 1 1"},
		"under a focus": {pipeline.View{KernelFrames: "none", Focus: []string{"sample"}}, "sample 1 2"},
	} {
		o := pipeline.ReportOptions{Tree: true}
		o.View = c.view
		r, err := pipeline.Report(t.Context(), saved, "", o)
		check(t, err)
		var rows []string
		for _, f := range r.Tree[1:] {
			rows = append(rows, fmt.Sprint(f.Name, " ", f.Calls, " ", f.Exclusive))
		}
		if got := strings.Join(rows, "; "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestHandlerThatIsAlsoCalledIsOneFunction(t *testing.T) {
	saved := firmwareTrace(t, 1)
	r, err := pipeline.Report(t.Context(), saved, "", pipeline.ReportOptions{Callers: "tick"})
	check(t, err)
	f := r.Functions[0]
	if len(r.Functions) != 1 || r.Methods != 4 || f.Calls != 3 || f.Place != "" || f.Class != "app" {
		t.Errorf("got %+v", r)
	}
	for _, format := range []pipeline.Format{"speedscope", "dmtrace-v2"} {
		converted := filepath.Join(t.TempDir(), "out")
		_, err := pipeline.Convert(t.Context(), saved, converted, pipeline.Options{Format: format})
		check(t, err)
		content, err := os.ReadFile(converted)
		check(t, err)
		if count := bytes.Count(content, []byte("tick")); count != 1 {
			t.Errorf("%s lists it %d times", format, count)
		}
	}
}

func TestInterruptsAndStackUseSurviveConvertAndResym(t *testing.T) {
	const recursion = 1000
	converted, renamed := filepath.Join(t.TempDir(), "converted.trace"), filepath.Join(t.TempDir(), "renamed.trace")
	var o pipeline.Options
	o.Exclude = []string{"sample"}
	_, err := pipeline.Convert(t.Context(), firmwareTrace(t, recursion), converted, o)
	check(t, err)
	_, err = pipeline.Resym(t.Context(), converted, renamed, pipeline.ResymOptions{})
	check(t, err)
	r, err := pipeline.Report(t.Context(), renamed, "", pipeline.ReportOptions{Interrupts: true})
	check(t, err)
	if got := fmt.Sprint(r.Interrupts); got != "[{tick 2 10 17.5 25} {uart 2 4 4 4}]" {
		t.Errorf("got %s", got)
	}
	textFile := filepath.Join(t.TempDir(), "info.txt")
	d, err := pipeline.Info(t.Context(), renamed, textFile, pipeline.InfoOptions{})
	check(t, err)
	text, err := os.ReadFile(textFile)
	check(t, err)
	thread := d.Processes[0].Threads[0]
	if thread.StackBytes != 96 || len(*thread.StackPath) != 1+recursion ||
		!bytes.Contains(text, []byte("main > sample (1,000 times)")) {
		t.Errorf("got %+v and\n%s", thread, text)
	}
}
