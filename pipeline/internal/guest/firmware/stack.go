package firmware

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// stackUse follows how far a thread has gone down its stack. Handlers count while they run on it.
type stackUse struct {
	top, lowest uint64
	most        event.StackUse
}

// The sizes of what Cortex-M pushes for an exception.
const (
	smallestExceptionFrame = 32
	largestExceptionFrame  = 256
)

// measureStack notes the lowest stack pointer of a block that is about to run.
func (c *Core) measureStack(from, to *block, mayChangeStacks bool) {
	if c.SP == 0 {
		return
	}
	use := event.At(&c.stacks, c.Running().ID)
	if mayChangeStacks {
		var stacked uint64
		if c.Processor.StacksRegisters && !from.stack.Replaces {
			stacked = largestExceptionFrame
		}
		c.onOwnStack = c.SP <= use.top && c.SP+stacked >= use.lowest
	}
	// Start-up code sets the stack pointer before its first call. A task has it from the start.
	hasMoved := !c.onOwnStack && !c.inHandler && from.Ending == isa.Call
	if hasMoved || use.top == 0 && !to.stack.Replaces && !c.inHandler {
		use.top = c.SP
		use.lowest = c.SP
		c.onOwnStack = true
	}
	c.floor = 0
	if c.onOwnStack {
		c.reach(use, c.SP+uint64(to.stack.Lowest))
		c.floor = use.lowest
	}
}

// noteStackedRegisters counts what the processor pushes on the interrupted stack, even if the handler has another.
func (c *Core) noteStackedRegisters(interrupted *block) {
	if c.Processor.StacksRegisters && c.onOwnStack && interrupted.stack.Known && !c.inHandler {
		sp := c.LastSP + uint64(interrupted.stack.Change)
		c.reach(event.At(&c.stacks, c.Running().ID), sp-smallestExceptionFrame)
	}
}

func (c *Core) reach(use *stackUse, sp uint64) {
	use.lowest = min(use.lowest, sp)
	if used := use.top - use.lowest; used > use.most.Bytes {
		use.most.Bytes = used
		use.most.Path = append(use.most.Path[:0], c.Running().Shown()...)
	}
}
