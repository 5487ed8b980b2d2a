package acceptance

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emutrace/dmtrace"
)

// noCaller is the caller of a function that has no listed function further out.
const noCaller = "-"

type edge struct{ caller, callee string }

// truth is what a run is known to have done. testdata/README.md describes its tables.
type truth struct {
	calls  map[edge]uint64
	cycles map[string]uint64 // exclusive time; empty if only calls are to be judged
}

// readTruth reads calls.tsv and, if there is one, cycles.tsv from a directory.
func readTruth(t testing.TB, dir string) truth {
	t.Helper()
	want := readCalls(t, filepath.Join(dir, "calls.tsv"))
	cycles := filepath.Join(dir, "cycles.tsv")
	if _, err := os.Stat(cycles); !errors.Is(err, fs.ErrNotExist) {
		readCounts(t, cycles, "function\tself_cycles", func(names []string, count uint64) {
			want.cycles[names[0]] = count
		})
	}
	return want
}

func readCalls(t testing.TB, path string) truth {
	t.Helper()
	want := truth{calls: map[edge]uint64{}, cycles: map[string]uint64{}}
	readCounts(t, path, "caller\tcallee\tcalls", func(names []string, count uint64) {
		want.calls[edge{names[0], names[1]}] = count
	})
	return want
}

// readCounts visits the rows of a table whose last column is a number.
func readCounts(t testing.TB, path, header string, visit func(names []string, count uint64)) {
	t.Helper()
	rows := strings.Split(strings.TrimSpace(string(read(t, path))), "\n")
	if rows[0] != header || len(rows) == 1 {
		t.Fatalf("%s: want the header %q and at least one row", path, header)
	}
	last := strings.Count(header, "\t")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		if len(cells) != last+1 {
			t.Fatalf("%s: want %d cells in %q", path, last+1, row)
		}
		count, err := strconv.ParseUint(cells[last], 10, 64)
		must(t, err)
		visit(cells[:last], count)
	}
}

// check fails the test unless the .trace file at a path agrees exactly with the truth.
func (want truth) check(t testing.TB, path string) {
	t.Helper()
	key, records := readRecords(t, path)
	for _, difference := range want.differences(key, records) {
		t.Error(difference)
	}
}

func readRecords(t testing.TB, path string) (key dmtrace.Key, records []dmtrace.Record) {
	t.Helper()
	key = readTrace(t, read(t, path), func(r dmtrace.Record) { records = append(records, r) }).Key
	return key, records
}

// differences returns, in order, every way in which a trace departs from the truth.
func (want truth) differences(key dmtrace.Key, records []dmtrace.Record) (found []string) {
	got, err := replay(records, want.listedNames(key))
	if err != nil {
		return []string{err.Error()}
	}
	edges := maps.Clone(want.calls)
	maps.Copy(edges, got.calls)
	for e := range edges {
		if got.calls[e] != want.calls[e] {
			found = append(found,
				fmt.Sprintf("calls %s -> %s: got %d, want %d", e.caller, e.callee, got.calls[e], want.calls[e]))
		}
	}
	for name, cycles := range want.cycles {
		if got.cycles[name] != cycles {
			found = append(found, fmt.Sprintf("cycles of %s: got %d, want %d", name, got.cycles[name], cycles))
		}
	}
	slices.Sort(found)
	return found
}

// listedNames maps each method of a key to the truth's name for it, or to "" if it is not listed.
func (want truth) listedNames(key dmtrace.Key) map[uint32]string {
	listed := map[string]bool{}
	for e := range want.calls {
		listed[e.callee] = true
	}
	names := map[uint32]string{}
	for _, m := range key.Methods {
		names[m.ID] = ""
		// These are the spellings of Java, of C++ and of C.
		spellings := []string{m.Class + "." + m.Name + m.Signature, m.Name + m.Signature}
		if m.Signature == "()" {
			spellings = append(spellings, m.Name)
		}
		for _, spelling := range spellings {
			if listed[spelling] && m.Class != "[kernel]" {
				names[m.ID] = spelling
			}
		}
	}
	return names
}

// replay adds up the calls and exclusive times of the listed functions. It refuses
// records that do not form balanced stacks.
func replay(records []dmtrace.Record, names map[uint32]string) (truth, error) {
	type frame struct {
		method  uint32
		nearest string // the innermost listed function, this one included
	}
	got := truth{calls: map[edge]uint64{}, cycles: map[string]uint64{}}
	stacks := map[uint16][]frame{}
	times := map[uint16]uint32{}
	for i, r := range records {
		name, declared := names[r.Method]
		if !declared {
			return got, fmt.Errorf("record %d: its method is not in the key", i)
		}
		if r.Time < times[r.Thread] {
			return got, fmt.Errorf("record %d: time runs backwards", i)
		}
		stack := stacks[r.Thread]
		top := frame{nearest: noCaller}
		if len(stack) > 0 {
			top = stack[len(stack)-1]
			got.cycles[names[top.method]] += uint64(r.Time - times[r.Thread])
		}
		times[r.Thread] = r.Time
		switch {
		case r.Action == dmtrace.Enter && name == "":
			stacks[r.Thread] = append(stack, frame{r.Method, top.nearest})
		case r.Action == dmtrace.Enter:
			got.calls[edge{top.nearest, name}]++
			stacks[r.Thread] = append(stack, frame{r.Method, name})
		case len(stack) == 0 || top.method != r.Method:
			return got, fmt.Errorf("record %d: it leaves a method that is not on top", i)
		default:
			stacks[r.Thread] = stack[:len(stack)-1]
		}
	}
	for thread, stack := range stacks {
		if len(stack) > 0 {
			return got, fmt.Errorf("thread %d ends inside a call", thread)
		}
	}
	return got, nil
}
