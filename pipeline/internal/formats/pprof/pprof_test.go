package pprof

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile/profiletest"
)

func TestSamplesHaveTheirStacksValuesAndThreads(t *testing.T) {
	p := profiletest.Build(t, event.Cycles,
		"7 0 0 +a; 7 1 1 +b; 7 4 4 -b; 7 4 4 +b; 7 6 6 -b; 7 9 9 -a; 8 9 0 +b; 8 11 2 -b")
	var file bytes.Buffer
	if err := Write(&file, p); err != nil {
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

func TestMemoryIsLinearInDepth(t *testing.T) { profiletest.CheckMemoryIsLinearInDepth(t, Write) }

func BenchmarkDeepRecursion(b *testing.B) { profiletest.BenchmarkRecursion(b, Write) }
