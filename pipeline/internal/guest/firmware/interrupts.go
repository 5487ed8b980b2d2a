package firmware

import (
	"cmp"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
)

// isEntry reports whether a block begins a handler, as the last one cannot have led to it.
func (c *Core) isEntry(t *callstack.Thread, from, to *block) bool {
	isVector := c.vectors.has(to.address)
	// A Thumb branch may have its condition in an earlier block.
	mayFallThrough := to.address == from.next || to.address == from.End() && c.Processor.HasThumb() && !isVector
	switch {
	case from.isCut:
		return !from.holds(to.address) && to.address != from.End()
	case to.address == from.target || mayFallThrough:
		return false
	case from.Ending == isa.FallThrough || from.target != isa.NoAddress:
		return true
	case c.Processor.StacksRegisters && c.SP != 0 && from.stack.Known && (isVector || to.site.Entry):
		return c.SP != c.LastSP+uint64(from.stack.Change)
	case from.returns && to.address == t.Top().ReturnTo:
		return false
	case isVector || c.vectors.isBeside(to):
		return true
	}
	return from.returns && c.isStrayReturnAnEntry(t, to)
}

// isStrayReturnAnEntry tells a new vector from a long jump and from a task switch.
func (c *Core) isStrayReturnAnEntry(t *callstack.Thread, to *block) bool {
	top := t.Top()
	isInsideFunction := to.site.Sized && !to.site.Entry
	switch {
	case top.ReturnTo == isa.NoAddress || top.Site.Stub || isInsideFunction || c.afterCalls[to.address]:
		return false
	case c.SP != 0:
		return !c.unsettled || t.FitsTailCall() || c.Processor.StacksRegisters && c.hasStacked(top.CallerSP())
	}
	// Without a stack pointer, this may be the start of a task.
	return !c.blocks[t.Pending].stack.Replaces || !to.site.Entry
}

// hasStacked reports whether Cortex-M's stack pointer is that of a handler, which has interrupted code with another.
func (c *Core) hasStacked(interrupted uint64) bool {
	const alignment, withFPU = 4, 104
	frame := (interrupted - c.SP) &^ alignment
	return frame == smallestExceptionFrame || frame == withFPU || c.SP == c.handlerSP
}

// enterHandler keeps the pending branch in a barrier, until the next address on this stack is known.
func (c *Core) enterHandler(t *callstack.Thread, to *block) {
	c.vectors.add(to)
	c.noteVector(to)
	if t.InnermostBarrier() < 0 {
		c.handlerSP = c.SP
	}
	c.noteStackedRegisters(&c.blocks[t.Pending])
	if at := (barrierPlace{t.ID, t.Depth()}); c.unsettled {
		c.unsettledAt[at] = true
	} else {
		delete(c.unsettledAt, at)
	}
	t.Interrupt(isa.NoAddress, to.site, callstack.Interruption, byInterrupt)
	c.unsettled = false
}

// leavesHandler reports whether a block has returned from an exception.
func (c *Core) leavesHandler(t *callstack.Thread, from, to *block) bool {
	if !c.Processor.StacksRegisters {
		return from.Ending == isa.ExceptionReturn && to.address != from.next
	}
	// Cortex-M returns by loading a special value into pc, and no block runs there.
	handler := t.Frames()[t.CallStart()]
	if handler.Role != callstack.Interruption || to.address == from.next || from.isCut {
		return false
	}
	isVector := c.announced || c.vectors.has(to.address)
	switch {
	case from.returns || from.Ending == isa.StackSwitch:
		if t.Top().Site.Stub && to.site.Entry && !isVector && t.FitsTailCall() {
			return false
		}
		return !from.Conditional || !isVector || c.SP != 0 && !c.isNestedIn(t, from)
	case from.Ending != isa.Jump:
		return false
	case c.vectors.exits[from.End()]:
		return true
	}
	staysInHandler := to.site.ID == from.site.ID || to.site.Entry && t.FitsTailCall() || isVector
	if !staysInHandler {
		c.vectors.exits[from.End()] = true
	}
	return !staysInHandler
}

// isNestedIn reports whether the processor has stacked registers below those of a handler's last block.
func (c *Core) isNestedIn(t *callstack.Thread, from *block) bool {
	return c.SP < t.Top().CallerSP() && c.LastSP+uint64(from.stack.Lowest)-c.SP <= largestExceptionFrame
}

// returnFromInterrupt goes on with the interrupted code, with another task, or with the next handler.
func (c *Core) returnFromInterrupt(t *callstack.Thread, to *block) {
	switch {
	case t.InnermostBarrier() < 0:
		c.returnWithoutHandler(t, to)
	case c.isChained(t, to):
		c.chain(t, to)
	case !c.resumeTask(to):
		c.returnElsewhere(t, to)
	}
}

// isChained reports whether the block after a handler begins another.
func (c *Core) isChained(t *callstack.Thread, to *block) bool {
	switch {
	case c.announced, c.Processor.StacksRegisters && c.SP != 0 && t.FitsTailCall():
		return true
	case !c.vectors.has(to.address):
		return false
	case c.Processor.StacksRegisters && c.SP != 0:
		// Its handlers are ordinary functions, so the interrupted code may have been about to call this one.
		_, misfit := c.bestFit(to)
		return misfit == tooFar
	}
	held, _ := c.interruptionOf(t)
	return !c.Processor.StacksRegisters || to.address != held.target
}

// chain enters a handler that follows another directly. If it begins on a parked task's stack, that task was resumed.
func (c *Core) chain(t *callstack.Thread, to *block) {
	ownsStack := func(t *callstack.Thread) bool {
		held, found := c.interruptionOf(t)
		return found && !held.unsettled && held.stack.Known && held.endsWith(c.SP)
	}
	if c.SP != 0 && !c.Processor.StacksRegisters {
		t = cmp.Or(c.findThread(ownsStack), t)
		c.switchTo(t)
	}
	c.continueThread(t)
	c.enterHandler(t, to)
}

// continueThread ends the innermost handler, and returns the block that it interrupted.
func (c *Core) continueThread(t *callstack.Thread) *block {
	sp := c.SP
	t.Continue(byInterruptReturn)
	c.LastSP = c.SP
	c.SP = sp
	c.unsettled = c.unsettledAt[barrierPlace{t.ID, t.Depth()}]
	return &c.blocks[t.Pending]
}

// returnWithoutHandler follows an instruction that is used to change privilege, or to start a task.
func (c *Core) returnWithoutHandler(t *callstack.Thread, to *block) {
	c.noteChangeOfPrivilege(to)
	switch {
	case c.resumeTask(to):
		return
	case c.vectors.has(to.address) || c.announced:
		t.Pending = callstack.NoBlock
		c.unsettled = c.SP != 0
		c.enterHandler(t, to)
	case to.site.Entry && c.unsettled && t.Depth() > 1:
		c.startTask(t, to)
	case to.site.Entry && t.Depth() == 1 && t.IsFiber():
		t.Arrive(to.site)
		t.Rename(c.NameAt(to.site))
		c.nameTask()
	case c.SP != 0 && c.tasks.ResumeAt(to.site):
	default:
		t.Land(to.site)
	}
	c.unsettled = false
}
