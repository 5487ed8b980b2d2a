package pprof

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/profile/profiletest"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

func write(to io.Writer, p *profile.Profile) error {
	return Write(to, p, func(_ string, offset uint64) uint64 { return offset })
}

func TestSamplesHaveTheirStacksValuesAndThreads(t *testing.T) {
	p := profiletest.Build(t, event.Cycles,
		"7 0 0 +a; 7 1 1 +b; 7 4 4 -b; 7 4 4 +b; 7 6 6 -b; 7 9 9 -a; 8 9 0 +b; 8 11 2 -b")
	var file bytes.Buffer
	if err := write(&file, p); err != nil {
		t.Fatal(err)
	}
	parsed, err := pprof.Parse(&file)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range parsed.Sample {
		var stack []string
		for _, location := range s.Location {
			stack = append(stack, location.Line[0].Function.Name)
		}
		got = append(got, fmt.Sprint(stack, s.Value, s.Label["thread"], s.NumLabel["tid"]))
	}
	want := []string{
		"[a] [4 1] [thread-7 (pid 7)] [7]",
		"[b a] [5 2] [thread-7 (pid 7)] [7]",
		"[b] [2 1] [thread-8 (pid 8)] [8]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(parsed.Function) != 2 || len(parsed.Location) != 2 {
		t.Errorf("got %d functions and %d locations, want 2 of each", len(parsed.Function), len(parsed.Location))
	}
}

func TestMemoryIsLinearInDepth(t *testing.T) { profiletest.CheckMemoryIsLinearInDepth(t, write) }

func BenchmarkDeepRecursion(b *testing.B) { profiletest.BenchmarkRecursion(b, write) }

// reread returns a profile's functions, each with its calls and its inclusive time.
func reread(t *testing.T, p *pprof.Profile) (string, *event.Table, error) {
	t.Helper()
	var file bytes.Buffer
	if err := p.WriteUncompressed(&file); err != nil || !Kind.Recognize(file.Bytes()) {
		t.Fatalf("not recognised: %v", err)
	}
	library, err := symbolize.Open(t.Context(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	b := profile.NewBuilder(new(event.Table))
	if err := (source{&input.Input{Library: library, Table: b.Table}}).spell(p, b); err != nil {
		return "", nil, err
	}
	functions, _ := b.Functions(profile.Root)
	var text []string
	for _, f := range functions {
		text = append(text, fmt.Sprint(b.Method(f.Method).BareName(), " ", f.Calls, " ", f.Total))
	}
	return strings.Join(text, ", "), b.Table, nil
}

// oneSample is at a place where leaf is inlined into main.run.
func oneSample(period int64, types []*pprof.ValueType, values ...int64) *pprof.Profile {
	functions := []*pprof.Function{{ID: 1, Name: "leaf"}, {ID: 2, Name: "main.run"}}
	location := &pprof.Location{ID: 1, Line: []pprof.Line{{Function: functions[0]}, {Function: functions[1]}}}
	return &pprof.Profile{
		SampleType: types, PeriodType: types[len(types)-1], Period: period, Function: functions,
		Location: []*pprof.Location{
			location,
		}, Sample: []*pprof.Sample{{Location: []*pprof.Location{location}, Value: values}},
	}
}

func TestAProfileOfOursHasItsCallsHoweverMany(t *testing.T) {
	types := []*pprof.ValueType{{Type: "instructions", Unit: "count"}, {Type: "calls", Unit: "count"}}
	got, table, err := reread(t, oneSample(1, types, 9e15, 3e15))
	if err != nil || got != "main.run 3000000000000000 9000000000000000" || table.Unit != event.Instructions {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAnotherToolsProfileIsSamples(t *testing.T) {
	types := []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}
	got, table, err := reread(t, oneSample(1000, types, 7, 7000))
	if err != nil || got != "main.run 0 7, leaf 0 7" || table.Sample != "1000 nanoseconds of cpu" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, _, err := reread(t, oneSample(1000, types, -7, -7000)); !diag.IsDamage(err) {
		t.Errorf("a negative value gave %v", err)
	}
}
