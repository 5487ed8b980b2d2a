package firmware

import (
	"math"
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
)

const (
	// sameStack is how far a stack pointer may be from where it was, after a block whose effect on it is not known.
	sameStack = 512
	tooFar    = math.MaxUint64
)

// canResume reports whether code that was interrupted after a block can go on at an address.
func canResume(held *block, address uint64) bool {
	// A handler may run a trapping instruction again, or step over it.
	const longestInstruction = 4
	if held.Ending == isa.FallThrough {
		return address >= held.address && address <= held.End()+longestInstruction
	}
	return held.CanReach(address) || held.holds(address)
}

// misfit says how far the stack pointer is from that of a thread's interrupted code, if that can go on at a block.
func (c *Core) misfit(t *callstack.Thread, to *block) uint64 {
	barrier := t.InnermostBarrier()
	if barrier < 0 {
		return tooFar
	}
	id, sp := t.Frames()[barrier].Interrupted()
	held := &c.blocks[id]
	if !canResume(held, to.address) {
		return tooFar
	}
	if c.SP == 0 || sp == 0 {
		// With no stack pointer, only a call or a jump may lead to a function's start.
		if held.returns && to.site.Entry && barrier > 0 && t.Frames()[barrier-1].ReturnTo != to.address {
			return tooFar
		}
		return 0
	}
	// The stack pointer lies between where the block found it and where it leaves it, but for a stack switch.
	distance := min(absolute(c.SP-sp), absolute(c.SP-sp-uint64(held.stack.Change)))
	switch {
	case held.stack.Known && !held.holds(to.address) && c.SP == sp+uint64(held.stack.Change):
		return 0
	case held.stack.Known && held.Ending != isa.FallThrough && !held.holds(to.address) && distance > 0:
		return tooFar
	case distance <= sameStack:
		return 1 + distance
	case !held.stack.Known && held.target == to.address || held.next == to.address || held.isCut:
		return sameStack + distance
	}
	return tooFar
}

func absolute(difference uint64) uint64 { return min(difference, -difference) }

// resumeTask goes on with the task that fits best, which is most often the one that was interrupted.
// It reports whether any fits.
func (c *Core) resumeTask(t *callstack.Thread, to *block) bool {
	best, least := t, c.misfit(t, to)
	for parked := range c.tasks.Parked() {
		if least == 0 {
			break
		}
		if misfit := c.misfit(parked, to); misfit < least {
			best, least = parked, misfit
		}
	}
	if least == tooFar {
		return false
	}
	if best != t {
		c.leaveTask(t)
		c.tasks.Unpark(best)
	}
	held := c.continueThread(best)
	if held.holds(to.address) && to.address != held.target && !held.isCut {
		best.Arrive(to.site)
		return true
	}
	c.inHandler = best.InnermostBarrier() >= 0
	c.follow(best, held, to)
	return true
}

// leaveTask parks a thread. Its handlers end, and its outermost barrier stays to say where it goes on.
func (c *Core) leaveTask(t *callstack.Thread) {
	isBarrier := func(f callstack.Frame) bool { return f.Role == callstack.Barrier }
	if barrier := slices.IndexFunc(t.Frames(), isBarrier); barrier >= 0 {
		t.PopTo(barrier+1, byTaskSwitch)
	}
	c.tasks.Park(t)
}

func (c *Core) startTask(t *callstack.Thread, to *block) {
	c.leaveTask(t)
	c.tasks.Start(c.SP, to.site)
	c.unsettled = false
}

// returnElsewhere follows a return from an interrupt to where no interrupted code can go on.
func (c *Core) returnElsewhere(t *callstack.Thread, to *block) {
	id, sp := t.Frames()[t.InnermostBarrier()].Interrupted()
	held := &c.blocks[id]
	staysOnStack := c.SP == sp+uint64(held.stack.Change) || !held.stack.Known && absolute(c.SP-sp) <= sameStack/4
	isInsideFunction := to.site.Sized && !to.site.Entry
	mayBeVector := !c.Processor.StacksRegisters && !isInsideFunction
	switch {
	case mayBeVector && (c.vectors.isBeside(to) || c.SP != 0 && staysOnStack):
		c.chain(t, to)
	case c.SP == 0:
		c.mergeTask(t, to)
	case to.site.Entry && !(staysOnStack && c.Processor.StacksRegisters && !t.IsFiber()):
		c.startTask(t, to)
	default:
		c.recover(t, to)
	}
}

// recover goes on where a handler has sent the code: to an outer frame, or to a task that gave way by a call.
func (c *Core) recover(t *callstack.Thread, to *block) {
	if t.HasFrameAt(to.site) || to.site.Entry {
		c.continueThread(t)
		t.Unwind(to.site)
		return
	}
	c.leaveTask(t)
	if !c.tasks.ResumeAt(to.site) {
		// The task began before the trace did.
		c.tasks.Start(c.SP, to.site)
	}
}

// mergeTask goes on with another task on the same thread, as there is no telling which it is.
func (c *Core) mergeTask(t *callstack.Thread, to *block) {
	c.continueThread(t)
	c.warnOfMergedTasks()
	if to.site.Entry {
		t.PopTo(0, byTaskSwitch)
	}
	t.Land(to.site)
}

// returnsToOtherTask reports whether a return that has loaded the stack pointer goes to no function on the stack.
func (c *Core) returnsToOtherTask(t *callstack.Thread, to *block) bool {
	isThere := func(f callstack.Frame) bool { return f.Site != nil && f.Site.ID == to.site.ID }
	return t.Top().ReturnTo != isa.NoAddress && !t.Top().Site.Stub && !slices.ContainsFunc(t.Frames(), isThere)
}

func (c *Core) warnOfMergedTasks() {
	c.table.Warn("the program switches tasks, but the trace has no stack pointer; " +
		"so tasks are merged into one thread, and their stacks cannot be trusted; " + c.StackPointerAdvice)
}
