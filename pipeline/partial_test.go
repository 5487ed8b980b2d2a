package pipeline

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestPartialTracesSaySoForEver(t *testing.T) {
	whole, _ := convertToMemory(t, "../testdata/calls", Options{})
	const hundredRecords = 100 * 14
	short := whole[:len(whole)-hundredRecords]
	cut := readSample(t, "../testdata/calls")
	cut["qtrace.bb"] = cut["qtrace.bb"][:80_000]
	for name, c := range map[string]struct {
		files         map[string][]byte
		input, reason string
	}{
		"salvaged":            {cut, ".", "qtrace.bb: cut short at byte 80000"},
		"cut between records": {map[string][]byte{"in": short}, "in", "that its key declares"},
		"cut, with no length": {
			map[string][]byte{"in": bytes.Replace(short, []byte("num-method"), []byte("x"), 1)}, "in", "calls open",
		},
		"ended by full buffer": {map[string][]byte{"in": bytes.Replace(whole, []byte("flow=false"), []byte("flow=true"),
			1)}, "in", "buffer filled up after"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := writeFiles(t, t.TempDir(), c.files)
			input := filepath.Join(dir, c.input)
			for i, output := range []string{"1.trace", "2.csv", "3.trace", "4.hprof", "5.hprof.txt", "6.html"} {
				summary, err := Convert(t.Context(), input, filepath.Join(dir, output), Options{Salvage: i == 0})
				if err != nil || !strings.Contains(summary.Partial, c.reason) ||
					!strings.Contains(summary.Warnings[0], "partial") {
					t.Fatalf("to %s: %+v, %v", output, summary, err)
				}
				input = filepath.Join(dir, output)
			}
			if page := readSample(t, dir)["6.html"]; !bytes.Contains(page, []byte(c.reason)) {
				t.Error("the page does not give the reason")
			}
			sides := [2]string{filepath.Join(dir, "3.trace"), "../testdata/calls"}
			for i := range sides {
				_, err := Report(t.Context(), sides[i], "", ReportOptions{Diff: sides[1-i], FailOver: new(1e6)})
				if !errors.Is(err, ErrPartial) {
					t.Errorf("the gate gave %v", err)
				}
			}
		})
	}
}
