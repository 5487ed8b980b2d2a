package pipeline_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"emutrace/pipeline"
)

// These files have what the formats gained after the first release. They are never written again.
const gained = "../testdata/stored/2/"

func TestStoredReportsKeepWhatTheFormatsGained(t *testing.T) {
	const partial = `partial: line 6: the cycle "broken" is not a 64-bit whole number, in decimal`
	for file, wanted := range map[string][]string{
		"tasks.trace":        {"16 calls of 13 functions on 2 threads, over 8,001 instructions"},
		"cores.trace":        {"on 2 threads"},
		"nanoseconds.trace":  {"2 calls of 2 functions on 1 thread, over 30 ns"},
		"thread-clock.trace": {"1 call of 1 function on 1 thread, over 5 cycles"},
		"partial.trace":      {"3 calls of 2 functions on 1 thread, over 9,000 cycles", partial},
		"partial.csv":        {"3 calls of 2 functions on 1 thread, over 9,000 cycles", partial},
		"partial.hprof":      {"9 samples of 2 functions", partial},
		"program.trace": {"7 calls of 7 functions", "helper [program:a.c]", "helper [program:b.c]",
			"twice [program] (inlined)", "strlen [libc.so.6]"},
	} {
		var text strings.Builder
		o := pipeline.ReportOptions{}
		o.Stdout = &text
		report, err := pipeline.Report(t.Context(), gained+file, pipeline.Stdio, o)
		check(t, err)
		for _, want := range wanted {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%s: no %q in\n%s", file, want, &text)
			}
		}
		if len(report.Warnings) > 0 && !strings.HasPrefix(file, "partial") {
			t.Errorf("%s: %q", file, report.Warnings)
		}
	}
}

func TestStoredKeysSurviveAConversion(t *testing.T) {
	ourKey := regexp.MustCompile(`(?m)^(emutrace-|usec-per-tick).*$`)
	traces, err := filepath.Glob(gained + "*.trace")
	check(t, err)
	for _, trace := range traces {
		before, err := os.ReadFile(trace)
		check(t, err)
		var after strings.Builder
		_, err = pipeline.Convert(t.Context(), trace, pipeline.Stdio, pipeline.Options{Stdout: &after})
		check(t, err)
		for _, key := range ourKey.FindAllString(string(before), -1) {
			if !strings.Contains(after.String(), "\n"+key) { // a value may gain fields
				t.Errorf("%s lost %s", trace, key)
			}
		}
	}
}

func TestStoredTracesKeepInterruptsAndClocks(t *testing.T) {
	report, err := pipeline.Report(t.Context(), gained+"tasks.trace", "", pipeline.ReportOptions{Interrupts: true})
	check(t, err)
	if got := report.Interrupts; len(got) != 1 || got[0].Name != "pendsv_handler" || got[0].Greatest != 38 {
		t.Errorf("got %+v", got)
	}
	late, err := pipeline.Info(t.Context(), gained+"nanoseconds.trace", "", pipeline.InfoOptions{})
	check(t, err)
	if late.Start != 9_000_000_000_001 {
		t.Errorf("it starts at %d", late.Start)
	}
	o := pipeline.ReportOptions{}
	o.Clock = pipeline.WallClock
	if _, err := pipeline.Report(t.Context(), gained+"thread-clock.trace", "", o); err == nil {
		t.Error("a trace with only a thread clock gave wall times")
	}
}

func TestStoredBatchStateKnowsItsMovedInput(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(gained+"batch")))
	t.Chdir(dir)
	// Git keeps no times, and the state has these.
	for _, file := range []string{"shelf/run.csv", "out/run.trace"} {
		check(t, os.Chtimes(file, time.Time{}, time.Unix(1_700_000_000, 0)))
	}
	results, err := pipeline.Batch(t.Context(), []string{"shelf"}, "out", pipeline.BatchOptions{})
	check(t, err)
	if len(results) != 1 || results[0].Status != pipeline.UpToDate || results[0].Time != 5 {
		t.Errorf("got %+v", results)
	}
}

func TestStoredRunsOpenWithoutTheirFiles(t *testing.T) {
	for file, want := range map[string]struct {
		calls, time uint64
		function    string
	}{
		"program":   {2, 73, "add_squares"},
		"simulator": {11_538, 78_995, "work"},
		"recording": {11_602, 4_066_865, "java.lang.Character.<clinit>()V"},
	} {
		report, err := pipeline.Report(t.Context(), "../testdata/stored/3/"+file+".emurun", "", pipeline.ReportOptions{})
		check(t, err)
		if report.Calls != want.calls || report.Time != want.time || report.Functions[0].Name != want.function {
			t.Errorf("%s: got %v and %+v", file, report.Summary, report.Functions[0])
		}
	}
}

func TestStoredEndingsAndProfilesOpenWhole(t *testing.T) {
	open := func(file string) *pipeline.Profile {
		report, err := pipeline.Report(t.Context(), "../testdata/stored/3/"+file, "", pipeline.ReportOptions{})
		check(t, err)
		return report
	}
	for _, file := range []string{"died.trace", "died.pprof", "died.csv", "died.hprof"} {
		if got := open(file); got.Time != 2 || got.Ending.Signal != "SIGSEGV" ||
			!strings.Contains(got.Ending.Reason, "in main") {
			t.Errorf("%s: got %v and %+v", file, got.Summary, got.Ending)
		}
	}
	for _, file := range []string{"tasks.trace.gz", "tasks.pprof"} {
		if got := open(file); got.Calls != 8201 || got.Time != 238_074 || len(got.Ending.Open) != 3 {
			t.Errorf("%s: got %v and %+v", file, got.Summary, got.Ending)
		}
	}
}
