package pipeline_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline"
)

const (
	focusedShop = "../testdata/shop"
	focusedFib  = "demo.shop.Shop.fib"
)

func inclusiveOf(t *testing.T, p *pipeline.Profile, prefix string) uint64 {
	t.Helper()
	at := slices.IndexFunc(p.Functions, func(f pipeline.Function) bool { return strings.HasPrefix(f.Name, prefix) })
	if at < 0 {
		t.Fatal("the report lacks", prefix)
	}
	return p.Functions[at].Inclusive
}

func TestFocusedTimeIsTheInclusiveTime(t *testing.T) {
	for _, format := range []pipeline.Format{pipeline.Dmtrace, pipeline.Events, pipeline.Hprof} {
		file := converted(t, focusedShop, pipeline.Options{Format: format})
		sum := func(focus ...string) *pipeline.Profile {
			o := pipeline.Options{Stdin: bytes.NewReader(file), View: pipeline.View{Focus: focus}}
			p, err := pipeline.Report(t.Context(), "-", "", pipeline.ReportOptions{Options: o})
			check(t, err)
			return p
		}
		if got, want := sum(focusedFib+"*").Time, inclusiveOf(t, sum(), focusedFib); got != want || want == 0 {
			t.Errorf("%s: the focused time is %d, want %d", format, got, want)
		}
	}
}

func TestFocusSeesFramesThatOtherFiltersDrop(t *testing.T) {
	for name, view := range map[string]pipeline.View{
		"excluded": {Focus: []string{"demo.shop.Shop.main"}, Exclude: []string{"*.main"}},
		"native":   {Focus: []string{"libdvm.so+0x22e04"}, Frames: pipeline.JavaFrames},
	} {
		o := pipeline.Options{View: view}
		p, err := pipeline.Report(t.Context(), focusedShop, "", pipeline.ReportOptions{Options: o})
		check(t, err)
		isFocus := func(f pipeline.Function) bool { return strings.HasPrefix(f.Name, view.Focus[0]) }
		if inclusiveOf(t, p, focusedFib) == 0 || slices.ContainsFunc(p.Functions, isFocus) {
			t.Errorf("%s: got %+v", name, p.Functions)
		}
	}
}

func TestEachFocusMustMatch(t *testing.T) {
	o := pipeline.Options{View: pipeline.View{Focus: []string{"*.main", "demo.shop.Shop.fbi"}}}
	_, err := pipeline.Report(t.Context(), focusedShop, "", pipeline.ReportOptions{Options: o})
	if err == nil || !strings.Contains(err.Error(), `--focus "demo.shop.Shop.fbi"; did you mean "`+focusedFib) {
		t.Errorf("got %v", err)
	}
}
