package acceptance

import (
	"slices"
	"strings"
	"testing"

	"emutrace/dmtrace"
)

// These tests need nothing but Go and the repository.

func TestSamplesMatchTheirTruthTables(t *testing.T) {
	for _, c := range []struct {
		truth, input string
		flags        []string
	}{
		{"calls", "calls", []string{"-r", sample("symbols")}},
		{"shop", "shop", []string{"-r", sample("symbols")}},
		{"fib", "qemu/fib.log", []string{"--elf", sample("qemu/fib")}},
	} {
		for _, layout := range layouts {
			t.Run(c.truth+"/"+layout, func(t *testing.T) {
				file := convert(t, sample(c.input), append(c.flags, "--format", layout)...)
				readTruth(t, sample("truth/"+c.truth)).check(t, file)
			})
		}
	}
}

func TestTheJudgeFindsEachKindOfFault(t *testing.T) {
	type records = []dmtrace.Record
	want := readTruth(t, sample("truth/fib"))
	key, sound := readRecords(t, convert(t, sample("qemu/fib.log"), "--elf", sample("qemu/fib")))
	names := want.listedNames(key)
	// The function leaf runs once and calls nothing, so its two records are neighbours.
	enter := slices.IndexFunc(sound, func(r dmtrace.Record) bool { return names[r.Method] == "leaf" })
	exit := enter + 1
	for _, c := range []struct {
		name, want string
		spoil      func(records) records
	}{
		{"lost call", "calls on_signal -> leaf: got 0, want 1", func(r records) records {
			return slices.Delete(r, enter, exit+1)
		}},
		{"invented call", "calls leaf -> leaf: got 1, want 0", func(r records) records {
			return slices.Insert(r, exit, r[enter], r[exit])
		}},
		{"one cycle too few", "cycles of leaf: got 2, want 3", func(r records) records {
			r[enter].Time++
			return r
		}},
		{"time going back", "time runs backwards", func(r records) records {
			r[exit].Time = 0
			return r
		}},
		{"unknown method", "not in the key", func(r records) records {
			r[enter].Method = 1 << 30
			return r
		}},
		{"lost exit", "not on top", func(r records) records { return slices.Delete(r, exit, exit+1) }},
		{"lost end", "ends inside a call", func(r records) records { return r[:len(r)-1] }},
		{"no records", "calls fib -> fib: got 0, want 24", func(records) records { return nil }},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := strings.Join(want.differences(key, c.spoil(slices.Clone(sound))), "\n")
			if !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
