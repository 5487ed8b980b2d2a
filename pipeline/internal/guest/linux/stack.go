package linux

import (
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
)

// A longer drop of the stack pointer in one step is taken for a move to another stack.
const (
	largestFrame       = 1 << 20
	largestSignalFrame = 16 << 10
)

// stackUse follows how far a thread has gone down its stack.
type stackUse struct {
	top, lowest uint64
	isUnknown   bool // the thread may have run on another stack
}

// Run takes a batch of steps. Where one sets a record of stack use, it stops to note the open calls.
func (c *CPU) Run(batch callstack.Batch) {
	if deepest := c.deepestStep(batch.SPs); deepest >= 0 {
		head := callstack.Batch{Start: batch.Start, Steps: batch.Steps[:deepest+1], SPs: batch.SPs[:deepest+1]}
		drop := longestDrop(c.sp, head.SPs)
		c.run(head)
		c.noteStackUse(drop)
		batch.Skip(deepest + 1)
	}
	c.run(batch)
	if !c.stack.isUnknown && c.fibers.HasSwitched() {
		c.forgetStackUse()
	}
}

// deepestStep returns the index of the lowest stack pointer if that is lower than any before, and else -1.
func (c *CPU) deepestStep(sps []uint64) int {
	if c.stack.isUnknown || len(sps) == 0 {
		return -1
	}
	if c.stack.top == 0 {
		c.stack = stackUse{top: sps[0], lowest: sps[0]}
	}
	lowest := c.stack.lowest
	for i, sp := range sps {
		if sp < lowest {
			return i + slices.Index(sps[i:], slices.Min(sps[i:]))
		}
	}
	return -1
}

func longestDrop(before uint64, sps []uint64) (drop uint64) {
	for _, sp := range sps {
		drop = max(drop, before-min(before, sp))
		before = sp
	}
	return drop
}

func (c *CPU) noteStackUse(drop uint64) {
	if drop > largestFrame || drop > largestSignalFrame && c.current.InnermostBarrier() >= 0 {
		c.forgetStackUse()
		return
	}
	c.stack.lowest = c.sp
	c.table.SetStackUse(c.own.ID, event.StackUse{Bytes: c.stack.top - c.sp, Path: slices.Clone(c.own.Shown())})
}

func (c *CPU) forgetStackUse() {
	c.stack.isUnknown = true
	c.table.SetStackUse(c.own.ID, event.StackUse{})
}
