package firmware

import (
	"slices"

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
	case top.ReturnTo == isa.NoAddress || top.Site.Stub || isInsideFunction || c.followsCall(to.address):
		return false
	case c.SP != 0:
		return t.FitsTailCall()
	}
	// Without a stack pointer, this may be the start of a task.
	return !c.blocks[t.Pending].stack.Replaces || !to.site.Entry
}

// followsCall reports whether a call that has run returns to an address.
func (b *Board) followsCall(address uint64) bool {
	return slices.ContainsFunc(b.blocks, func(call block) bool { return call.Ending == isa.Call && call.Link() == address })
}

// enterHandler keeps the pending branch in a barrier, until the next address on this stack is known.
func (c *Core) enterHandler(t *callstack.Thread, to *block) {
	c.vectors.add(to)
	c.noteStackedRegisters(&c.blocks[t.Pending])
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
		// If the return was not taken, the next handler has stacked more registers than this one.
		return !from.Conditional || !isVector || c.SP != 0 && t.FitsTailCall()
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

// returnFromInterrupt goes on with the interrupted code, with another task, or with the next handler.
func (c *Core) returnFromInterrupt(t *callstack.Thread, to *block) {
	keptStackPointer := c.SP != 0 && t.FitsTailCall()
	isChained := c.announced || c.vectors.has(to.address) || c.Processor.StacksRegisters && keptStackPointer
	barrier := t.InnermostBarrier()
	switch {
	case barrier < 0:
		c.returnWithoutHandler(t, to)
	case isChained:
		c.chain(t, to)
	case !c.resumeTask(t, to):
		c.returnElsewhere(t, to)
	}
}

// chain enters a handler that follows another directly. No task runs between them, so none is chosen yet.
func (c *Core) chain(t *callstack.Thread, to *block) {
	c.continueThread(t)
	c.enterHandler(t, to)
}

// continueThread ends the innermost handler, and returns the block that it interrupted.
func (c *Core) continueThread(t *callstack.Thread) *block {
	sp := c.SP
	t.Continue(byInterruptReturn)
	c.LastSP = c.SP
	c.SP = sp
	c.unsettled = c.blocks[t.Pending].stack.Replaces && sp != 0
	return &c.blocks[t.Pending]
}

// returnWithoutHandler follows an instruction that is used to change privilege, or to start a task.
func (c *Core) returnWithoutHandler(t *callstack.Thread, to *block) {
	c.warnOfProcesses(c.pageTables > 0)
	switch {
	case c.resumeTask(t, to):
	case c.vectors.has(to.address) || c.announced:
		t.Pending = callstack.NoBlock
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
