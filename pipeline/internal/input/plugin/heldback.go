package plugin

import (
	"context"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/execution/stored"
	"emutrace/pipeline/internal/input"
)

// heldBack is a sink that can keep the rest of a stream in a file. The JVM names its code only as it exits, and
// a name must come before the code's first step.
type heldBack struct {
	in      *input.Input
	next    execution.Sink
	lengths []uint32 // of each block, in instructions

	kept         *stored.Spool // nil while the stream passes
	instructions uint64
}

// hold begins to keep the stream, whose next record must define a block.
func (h *heldBack) hold() (err error) {
	if h.kept != nil {
		return nil
	}
	h.kept, err = stored.NewSpool(h.in.SpoolDir)
	passed := h.in.Elapsed
	h.in.Elapsed = func() uint64 { return passed() + h.instructions }
	return err
}

func (h *heldBack) Write(record execution.Record) error {
	if b, isBlock := record.(*execution.Block); isBlock {
		h.lengths = append(h.lengths, uint32(b.Instructions))
	}
	if h.kept == nil {
		return h.next.Write(record)
	}
	if steps, isSteps := record.(*execution.Steps); isSteps {
		for _, id := range steps.Blocks {
			h.instructions += uint64(h.lengths[id-1])
		}
	}
	return h.kept.Write(record)
}

// release passes on what was kept, and calls name before each block's definition.
func (h *heldBack) release(ctx context.Context, name func(block uint32, out execution.Sink) error) error {
	kept := h.kept
	if kept == nil {
		return nil
	}
	defer kept.Close()
	h.kept = nil
	h.instructions = 0
	return kept.Replay(ctx, execution.SinkFunc(func(r execution.Record) error {
		if b, isBlock := r.(*execution.Block); isBlock {
			if err := name(b.ID, h.next); err != nil {
				return err
			}
		}
		return h.next.Write(r)
	}))
}
