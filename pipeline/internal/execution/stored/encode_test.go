package stored

import (
	"bytes"
	"io"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/execution"
)

// drawLoops returns steps that mostly repeat, as a program's do, with a stack pointer that mostly follows the block.
func drawLoops(t *rapid.T) *execution.Steps {
	s := &execution.Steps{CPU: 1}
	for range rapid.IntRange(1, 30).Draw(t, "loops") {
		lap := rapid.SliceOfN(rapid.Uint32Range(1, blocksOfTest), 1, 3).Draw(t, "lap")
		frame := rapid.SampledFrom([]uint64{0, 0, 0, 16}).Draw(t, "frame")
		for i := range rapid.SampledFrom([]int{1, 5, 200}).Draw(t, "steps") {
			block := lap[i%len(lap)]
			s.Blocks = append(s.Blocks, block)
			s.SPs = append(s.SPs, 0x8000-frame*uint64(block))
		}
	}
	return s
}

func TestTheFastLoopWritesWhatSingleStepsWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fast, reference := NewWriter(io.Discard), NewWriter(io.Discard)
		for _, block := range drawBlocks(t) {
			if fast.Write(block) != nil || reference.Write(block) != nil {
				t.Fatalf("%+v is refused", block)
			}
		}
		steps := drawLoops(t)

		if err := fast.encode(new(cpu), steps); err != nil {
			t.Fatal(err)
		}
		c := new(cpu)
		for n := range steps.Blocks {
			reference.encodeStep(c, steps, n)
		}

		if !bytes.Equal(fast.data, reference.data) || fast.hits != reference.hits {
			t.Fatalf("got %x and %d hits, want %x and %d", fast.data, fast.hits, reference.data, reference.hits)
		}
	})
}
