package qtrace

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// expand returns every execution as a Run without repeats, and the stretches' count.
func expand(data []byte) (executions []Run, stretches int, err error) {
	timeline, err := traceOf(RunStream, data).Timeline()
	var s Stretch
	for ; err == nil; stretches++ {
		err = timeline.Next(&s)
		for lap := range s.Laps {
			for i, block := range s.Blocks {
				executions = append(executions, Run{Block: block, Start: s.Start + lap*s.Period + uint64(s.Delays[i])})
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return executions, stretches - 1, err
}

func TestTimelineEqualsSortingAllRepeats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each run keeps to its own remainder modulo lanes, so no two share a time.
		const lanes = 16
		var runs, want []Run
		var start uint64
		for lane := range uint64(rapid.IntRange(1, lanes).Draw(t, "runs")) {
			start += lanes * rapid.SampledFrom([]uint64{0, 1, 300, 5000, 1 << 33}).Draw(t, "gap")
			r := Run{Block: drawWord(t), Start: start + lane + 1,
				Repeats: rapid.Uint64Range(0, 3000).Draw(t, "repeats")}
			if r.Repeats > 0 {
				r.Stride = lanes * rapid.SampledFrom([]uint64{1, 1, 2, 700, 1 << 30}).Draw(t, "stride")
			}
			runs = append(runs, r)
			for i := range r.Repeats + 1 {
				want = append(want, Run{Block: r.Block, Start: r.Start + i*r.Stride})
			}
		}
		slices.SortFunc(want, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
		if got, _, err := expand(EncodeRuns(runs)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("error %v; got %d executions, want %d", err, len(got), len(want))
		}
	})
}

func TestLongLoopIsNotExpanded(t *testing.T) {
	got, stretches, err := expand(EncodeRuns([]Run{{1, 1, 99_999, 10}, {2, 5, 99_999, 10}, {0, 2_000_000, 0, 0}}))
	if err != nil || len(got) != 200_001 || stretches > 3 {
		t.Errorf("error %v, %d executions in %d stretches", err, len(got), stretches)
	}
}

func TestTwoBlocksAtOneTimeAreCorrupt(t *testing.T) {
	for name, runs := range map[string][]Run{
		"in a window": {{1, 1, 2, 10}, {2, 11, 0, 0}},
		"in a loop":   {{1, 1, 9999, 5000}, {2, 2, 1, 9999}},
	} {
		if _, _, err := expand(EncodeRuns(runs)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
