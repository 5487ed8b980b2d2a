package pipeline_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"emutrace/pipeline"
)

// These files were written by the first release. They are never written again.
const stored = "../testdata/stored/1/"

func TestStoredTraceKeepsItsOrigins(t *testing.T) {
	o, renamed := pipeline.ResymOptions{}, filepath.Join(t.TempDir(), "renamed.trace")
	o.Roots = []string{"../testdata/symbols"}
	summary, err := pipeline.Resym(t.Context(), stored+"nameless.trace", renamed, o)
	check(t, err)
	report, err := pipeline.Report(t.Context(), renamed, "", pipeline.ReportOptions{Callers: "demo.shop.Shop.day"})
	check(t, err)
	if caller := report.Functions[0].Callers[0]; summary.Renamed != 2 || report.Calls != 1919 ||
		report.Time != 109_999 || caller.Name != "demo.shop.Shop.main([Ljava/lang/String;)V" {
		t.Errorf("got %v, %v and %+v", summary, report.Summary, caller)
	}
}

func TestStoredFilesRememberTheirMapping(t *testing.T) {
	o := pipeline.ReportOptions{}
	o.Mapping = filepath.Join(t.TempDir(), "other.txt")
	check(t, os.WriteFile(o.Mapping, []byte("wrong.Twice -> demo.Store:\nright.Once -> demo.shop.Shop:\n"), 0o666))
	for file, want := range map[string]pipeline.Function{
		"mapped.trace": {Name: "right.Once.day()V", Cost: pipeline.Cost{Exclusive: 1_215_400}},
		"mapped.hprof": {Name: "demo.Store.fibonacci(I)I", Cost: pipeline.Cost{Exclusive: 5}},
	} {
		report, err := pipeline.Report(t.Context(), stored+file, "", o)
		check(t, err)
		if got := report.Functions[0]; got.Name != want.Name || got.Exclusive != want.Exclusive {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestStoredBatchStateIsUpToDate(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(stored+"batch")))
	t.Chdir(dir)
	// Git keeps no times, and the state has these.
	for _, file := range []string{"shelf/run.csv", "out/run.trace"} {
		check(t, os.Chtimes(file, time.Time{}, time.Unix(1_700_000_000, 0)))
	}
	o := pipeline.BatchOptions{}
	o.Mapping = "mapping.txt"
	results, err := pipeline.Batch(t.Context(), []string{"shelf"}, "out", o)
	check(t, err)
	if len(results) != 1 || slices.ContainsFunc(results, func(r pipeline.BatchResult) bool {
		return r.Status != pipeline.UpToDate || r.Time != 5
	}) {
		t.Errorf("got %+v", results)
	}
}
