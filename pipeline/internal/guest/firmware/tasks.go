package firmware

import (
	"math"
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// How badly a stack pointer fits a thread.
const (
	exact = 0
	// sameStack is how far a stack pointer may be from where it was, after a block whose effect on it is not known.
	sameStack = 512
	tooFar    = math.MaxUint64
)

// interruption is where a thread's code has stopped for a handler.
type interruption struct {
	*block           // whose branch is pending
	sp        uint64 // as that block began
	returnTo  uint64 // of the call that it is in
	unsettled bool   // the stack pointer may be another task's already
}

// interruptionOf returns a thread's innermost, if it has one.
func (b *Board) interruptionOf(t *callstack.Thread) (held interruption, found bool) {
	barrier := t.InnermostBarrier()
	if barrier < 0 {
		return held, false
	}
	id, sp := t.Frames()[barrier].Interrupted()
	held = interruption{block: &b.blocks[id], sp: sp, returnTo: isa.NoAddress}
	held.unsettled = b.unsettledAt[barrierPlace{t.ID, barrier}]
	if barrier > 0 {
		held.returnTo = t.Frames()[barrier-1].ReturnTo
	}
	return held, true
}

// canResume reports whether the interrupted code can go on at a block.
func (held interruption) canResume(to *block) bool {
	// A handler may run a trapping instruction again, or step over it.
	const longestInstruction = 4
	switch {
	case to.address == held.target || to.address == held.next:
		return true
	case to.site.Entry && to.address == held.address && !held.isCut && held.Instructions > 1:
		return false // a new task, in the function of one that never left its first block
	case held.Ending == isa.FallThrough:
		return to.address >= held.address && to.address <= held.End()+longestInstruction
	case held.returns && to.site.Entry:
		return to.address == held.returnTo
	}
	return held.CanReach(to.address) || held.holds(to.address)
}

// stackPointerAt returns the stack pointer with which the interrupted code would go on at an address.
func (held interruption) stackPointerAt(address uint64) (sp uint64, known bool) {
	effect := held.stack
	if held.isCut || held.holds(address) && address != held.target && address != held.returnTo {
		effect = isa.StackEffectOf(held.set, held.bytes[:min(address, held.End())-held.address])
	}
	return held.sp + uint64(effect.Change), effect.Known
}

// endsWith reports whether the interrupted block leaves a stack pointer.
func (held interruption) endsWith(sp uint64) bool { return sp == held.sp+uint64(held.stack.Change) }

// misfit says how far the stack pointer is from that of a thread's interrupted code, if that can go on at a block.
func (c *Core) misfit(t *callstack.Thread, to *block) uint64 {
	held, found := c.interruptionOf(t)
	if !found || !held.canResume(to) {
		return tooFar
	}
	if c.guessesTasks && held.returns && to.address != held.next && !c.afterCalls[to.address] {
		return tooFar
	}
	if c.SP == 0 || held.sp == 0 {
		return exact
	}
	sp, known := held.stackPointerAt(to.address)
	distance := min(absolute(c.SP-sp), absolute(c.SP-held.sp))
	isDirect := to.address == held.target || to.address == held.next || held.isCut
	switch {
	case known && c.SP == sp:
		return exact
	case known && held.Ending == isa.FallThrough && !held.isCut && distance == 0:
		return 1 // the source may not know that a fault has cut the block
	case known, held.returns && !isDirect && to.address != held.returnTo:
		return tooFar
	case distance <= sameStack || isDirect && held.stack.Replaces:
		return 1 + distance
	}
	return tooFar
}

func absolute(difference uint64) uint64 { return min(difference, -difference) }

// bestFit returns the interrupted thread that is likeliest to go on at a block, which is most often the running one.
func (c *Core) bestFit(to *block) (best *callstack.Thread, least uint64) {
	best = c.Running()
	least = c.misfit(best, to)
	for parked := range c.tasks.Parked() {
		if least == exact {
			break
		}
		if misfit := c.misfit(parked, to); misfit < least {
			best, least = parked, misfit
		}
	}
	return best, least
}

// findThread returns the running thread if it passes a test, or else the last to be parked that does, or else nil.
func (c *Core) findThread(fits func(*callstack.Thread) bool) *callstack.Thread {
	if fits(c.Running()) {
		return c.Running()
	}
	for parked := range c.tasks.Parked() {
		if fits(parked) {
			return parked
		}
	}
	return nil
}

// callerAt returns the thread with an open call that returns to a block with this very stack pointer, or nil.
func (c *Core) callerAt(to *block) *callstack.Thread {
	if c.SP == 0 {
		return nil
	}
	return c.findThread(func(t *callstack.Thread) bool { return t.ReturnsAt(to.site) })
}

// resumeTask follows a return from an exception to the task that fits best, and reports whether any fits.
func (c *Core) resumeTask(to *block) bool {
	best, misfit := c.bestFit(to)
	if misfit != exact {
		// A task that gave way by a call may be resumed like one that was interrupted.
		if caller := c.callerAt(to); caller != nil {
			c.switchTo(caller)
			caller.Return(to.site)
			c.unsettled = false
			return true
		}
	}
	if misfit == tooFar {
		return false
	}
	c.switchTo(best)
	c.resume(best, to)
	return true
}

// resume goes on with the running thread's interrupted code.
func (c *Core) resume(t *callstack.Thread, to *block) {
	held := c.continueThread(t)
	isRetry := held.holds(to.address) && to.address != held.target && to.address != t.Top().ReturnTo
	if isRetry && !held.isCut {
		t.Arrive(to.site)
		return
	}
	c.inHandler = t.InnermostBarrier() >= 0
	c.follow(t, held, to)
}

// leap follows a return or a jump after the stack pointer was replaced. Handlers stay open on the
// thread that it leaves, as one of them may have made the call that switches.
func (c *Core) leap(t *callstack.Thread, to *block) {
	if caller := c.callerAt(to); caller != nil {
		if caller != t {
			c.tasks.Park(t)
			c.tasks.Unpark(caller)
		}
		caller.Return(to.site)
		return
	}
	if best, misfit := c.bestFit(to); misfit == exact && best != t {
		c.switchTo(best)
		c.resume(best, to)
		return
	}
	t.Leap(to.site)
}

// switchTo leaves the running thread at the end of an exception, unless that is the one to go on.
func (c *Core) switchTo(t *callstack.Thread) {
	if t != c.Running() {
		c.warnIfTasksAreGuessed()
		c.leaveTask(c.Running())
		c.tasks.Unpark(t)
	}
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
	held, _ := c.interruptionOf(t)
	isNear := !held.stack.Known && absolute(c.SP-held.sp) <= sameStack/4
	staysOnStack := !held.unsettled && (held.endsWith(c.SP) || isNear)
	isInsideFunction := to.site.Sized && !to.site.Entry
	mayBeVector := !c.Processor.StacksRegisters && !isInsideFunction
	isRedirected := staysOnStack && c.Processor.StacksRegisters && !t.IsFiber()
	switch {
	case mayBeVector && (c.vectors.isBeside(to) || c.SP != 0 && staysOnStack && !c.isTopOfStack(t)):
		c.chain(t, to)
	case c.SP == 0:
		c.guessTask(t, to)
	case to.site.Entry && !isRedirected:
		c.startTask(t, to)
	default:
		c.recover(t, to)
	}
}

// isTopOfStack reports whether the stack pointer is the one that a task began with.
func (c *Core) isTopOfStack(t *callstack.Thread) bool {
	return t.IsFiber() && c.SP == event.At(&c.stacks, t.ID).top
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

// guessTask goes on with a task that nothing but its address tells of.
func (c *Core) guessTask(t *callstack.Thread, to *block) {
	const longestSkip = 16 // a handler may step over a few instructions
	held, _ := c.interruptionOf(t)
	isRedirected := to.site.Sized && !to.site.Entry && slices.ContainsFunc(t.Frames(), isOf(to.site)) && !c.guessesTasks
	if isRedirected || to.address-held.End() <= longestSkip || to.address-held.target <= longestSkip {
		c.continueThread(t)
		t.Land(to.site)
		return
	}
	c.warnIfTasksAreGuessed()
	c.leaveTask(t)
	c.tasks.Start(uint64(len(c.Threads())), to.site)
}

func isOf(function *callstack.Site) func(callstack.Frame) bool {
	return func(f callstack.Frame) bool { return f.Site != nil && f.Site.ID == function.ID }
}

// returnByGuess follows a return to an unexpected address, with no stack pointer to go by. If a parked task has
// a call open with that return address, the two were taken for each other, and change places.
func (c *Core) returnByGuess(t *callstack.Thread, to *block) {
	top := t.Top()
	for parked := range c.tasks.Parked() {
		for i, f := range slices.Backward(parked.Frames()) {
			if f.ReturnTo == to.address && f.CallerSP() == 0 {
				t.Borrow(parked.Frames()[i+1:])
				c.tasks.Park(t)
				c.tasks.Unpark(parked)
				parked.Return(to.site)
				return
			}
		}
	}
	if top.ReturnTo != isa.NoAddress && !top.Site.Stub && !slices.ContainsFunc(t.Frames(), isOf(to.site)) {
		c.warnIfTasksAreGuessed()
	}
	t.Follow(to.site)
}

func (c *Core) warnIfTasksAreGuessed() {
	if c.SP == 0 {
		c.guessesTasks = true
		c.table.Warn("the program switches tasks, but the trace has no stack pointer; so tasks are merged " +
			"or mixed up where they stop at the same place, and their stacks cannot be trusted; " + c.StackPointerAdvice)
	}
}
