package stack

import (
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file finds the task that goes on after a return from an exception.

// How badly a stack pointer fits a thread.
const (
	exact = 0
	// smallestMisfit is that of the very stack pointer which a block with an unknown effect began with.
	smallestMisfit = 1
	// sameStack is how far a stack pointer may be from where it was, after a block whose effect on it is not known.
	sameStack = 512
	tooFar    = math.MaxUint64
)

// interruption is where a thread's code has stopped for a handler.
type interruption struct {
	*Block            // whose branch is pending
	sp         uint64 // as that block began
	returnTo   uint64 // of the call that it is in
	spReplaced bool   // the stack pointer may be another task's already
}

// interruption returns a thread's innermost, if it has one.
func (t *thread) interruption() (held interruption, found bool) {
	barrier := t.stack.InnermostBarrier()
	if barrier < 0 {
		return held, false
	}
	return t.interruptionAt(barrier), true
}

func (t *thread) isInNestedHandler() bool { return t.stack.InnermostBarrier() >= t.firstHandler }

func (t *thread) interruptionAt(barrier int) interruption {
	f := &t.stack[barrier]
	held := interruption{Block: f.Block, sp: f.CallerSP, returnTo: isa.NoAddress, spReplaced: f.spReplaced}
	if barrier > 0 {
		held.returnTo = t.stack[barrier-1].ReturnTo
	}
	return held
}

// leadsDirectlyTo is canResume without the places that only a pointer could lead to.
func (held interruption) leadsDirectlyTo(to *Block) bool {
	const longestInstruction = 4
	isNear := to.Address >= held.Address && to.Address <= held.End()+longestInstruction && to.ID == held.ID
	return to.Address == held.Target || isNear || held.Ending == isa.Return && to.Address == held.returnTo
}

// canResume reports whether the interrupted code can go on at a block.
func (held interruption) canResume(to *Block) bool {
	// A handler may run a trapping instruction again, or step over it.
	const longestInstruction = 4
	switch {
	case to.Address == held.Target || to.Address == held.Next:
		return true
	case to.Entry && to.Address == held.Address && !held.IsCut && held.Instructions > 1:
		return false // a new task, in the function of one that never left its first block
	case held.Ending == isa.FallThrough:
		return to.Address >= held.Address && to.Address <= held.End()+longestInstruction
	case held.Ending == isa.Return && to.Entry:
		return to.Address == held.returnTo
	}
	return held.CanReach(to.Address) || held.Holds(to.Address)
}

// stackPointerAt returns the stack pointer with which the interrupted code would go on at an address.
func (held interruption) stackPointerAt(address uint64) (sp uint64, known bool) {
	effect := held.Stack
	if held.IsCut || held.Holds(address) && address != held.Target && address != held.returnTo {
		effect = isa.StackEffectOf(held.set, held.bytes[:min(address-held.Address, uint64(len(held.bytes)))])
	}
	return held.sp + uint64(effect.Change), effect.Known
}

// endsWith reports whether the interrupted block leaves a stack pointer.
func (held interruption) endsWith(sp uint64) bool { return sp == held.sp+uint64(held.Stack.Change) }

// misfit says how far the stack pointer is from that of a thread's interrupted code, if that can go on at a block.
func (e *Engine) misfit(t *thread, to *Block) uint64 {
	held, found := t.interruption()
	if !found {
		return tooFar
	}
	return e.misfitOf(held, to)
}

func (e *Engine) misfitOf(held interruption, to *Block) uint64 {
	if !held.canResume(to) {
		return tooFar
	}
	returns := held.Ending == isa.Return
	if e.guessesTasks && returns && to.Address != held.Next && !e.afterCalls[to.Address] {
		return tooFar
	}
	if e.sp == 0 || held.sp == 0 {
		return exact
	}
	sp, known := held.stackPointerAt(to.Address)
	distance := min(absDiff(e.sp, sp), absDiff(e.sp, held.sp))
	isDirect := to.Address == held.Target || to.Address == held.Next || held.IsCut
	switch {
	case known && e.sp == sp:
		return exact
	case known && held.Ending == isa.FallThrough && !held.IsCut && distance == 0:
		return smallestMisfit // the source may not know that a fault has cut the block
	case known, returns && !isDirect && to.Address != held.returnTo:
		return tooFar
	case distance <= sameStack || isDirect && held.Stack.Replaces:
		return smallestMisfit + distance
	}
	return tooFar
}

// bestFit returns the interrupted thread that is likeliest to go on at a block, which is most often the running one.
func (e *Engine) bestFit(to *Block) (best *thread, least uint64) {
	best = e.running
	least = e.misfit(best, to)
	for parked := range e.cpu.space.stacks.parkedThreads {
		if least == exact {
			break
		}
		if misfit := e.misfit(parked, to); misfit < least {
			best, least = parked, misfit
		}
	}
	return best, least
}

// findThread returns the running thread if it passes a test, or else the last to be parked that does, or else nil.
func (e *Engine) findThread(fits func(*thread) bool) *thread {
	if fits(e.running) {
		return e.running
	}
	for parked := range e.cpu.space.stacks.parkedThreads {
		if fits(parked) {
			return parked
		}
	}
	return nil
}

// callerAt returns the thread with an open call that returns to a block with this very stack pointer, or nil.
func (e *Engine) callerAt(to *Block) *thread {
	if e.sp == 0 {
		return nil
	}
	return e.findThread(func(t *thread) bool { return t.callReturningAt(to) >= 0 })
}

// wasInterruptedHere reports whether a thread's interrupted code had this very stack pointer.
func (e *Engine) wasInterruptedHere(t *thread) bool {
	held, found := t.interruption()
	return found && e.sp != 0 && !held.spReplaced && held.Stack.Known && held.endsWith(e.sp)
}

// staysOnStack is wasInterruptedHere with some leeway, after a block whose effect on the stack pointer is not known.
func (e *Engine) staysOnStack(t *thread) bool {
	held, found := t.interruption()
	if !found || held.spReplaced {
		return false
	}
	return held.endsWith(e.sp) || !held.Stack.Known && absDiff(e.sp, held.sp) <= sameStack/4
}

// returnFromException goes on with the interrupted code, with another task, or with a new one.
func (e *Engine) returnFromException(to *Block) {
	t := e.running
	switch {
	case e.resumeTask(to), e.followKernel(to), e.sp != 0 && e.stayInRange(to):
	case t.firstHandler == 0:
		e.returnWithoutHandler(to)
	case e.sp == 0:
		e.guessTask(to)
	case to.Entry && (!e.traits.StacksRegisters || t.isFiber() || !e.staysOnStack(t)):
		e.startTask(to)
	default:
		e.recover(to)
	}
}

// resumeTask goes on with the task that fits best, and reports whether any fits.
func (e *Engine) resumeTask(to *Block) bool {
	best, misfit := e.bestFit(to)
	if misfit != exact {
		// A task that gave way by a call may be resumed like one that was interrupted.
		if caller := e.callerAt(to); caller != nil {
			e.switchTask(caller)
			caller.returnAt(to)
			e.cpu.spReplaced = false
			return true
		}
		if e.sp != 0 && e.resumeDiverted(to) {
			return true
		}
	}
	// A switch may itself be interrupted, after the kernel has named the next task.
	resumesHandler := best == e.running && best.isInNestedHandler()
	isOverruled := misfit != exact && e.cpu.task.record != 0 && !best.meter.holds(e.sp, 0) && !e.isKernelsChoice(best)
	if misfit == tooFar || isOverruled && !resumesHandler {
		return false
	}
	e.switchTask(best)
	e.resumeInterrupted(to)
	return true
}

// resumeInterrupted goes on with the running thread's interrupted code.
func (e *Engine) resumeInterrupted(to *Block) {
	e.leaveHandler(ByInterruptReturn)
	t := e.running
	held := t.pending
	returnsHere := len(t.stack) > 0 && to.Address == t.stack.Top().ReturnTo
	isRetry := held.Holds(to.Address) && to.Address != held.Target && !returnsHere
	if isRetry && !held.IsCut {
		t.arrive(to)
	} else {
		e.follow(held, to)
	}
}

// returnWithoutHandler follows an instruction that is used to change privilege, or to start a task.
func (e *Engine) returnWithoutHandler(to *Block) {
	t := e.running
	switch {
	case to.Entry && e.cpu.spReplaced && len(t.stack) > 1:
		e.startTask(to)
	case to.Entry && len(t.stack) == 1 && t.isFiber():
		t.arrive(to)
		t.rename(e.nameAt(to))
		e.adoptTask(false)
		e.watchOpening(t, to)
	case e.sp != 0 && e.resumeInFrame(to):
	default:
		t.land(to)
	}
	e.cpu.spReplaced = false
}

// recover goes on where a handler has sent the code: to an outer frame, or to a task that gave way by a call.
func (e *Engine) recover(to *Block) {
	t := e.running
	if landingDepth(t.stack, to, e.sp) > 0 || to.Entry {
		e.leaveHandler(ByInterruptReturn)
		t.unwind(to)
		return
	}
	e.leaveTask()
	if !e.resumeInFrame(to) {
		// The task began before the trace did.
		t.stacks.start(e.sp, to)
	}
}

// resumeInFrame switches to the parked stack that has a frame at a block and the stack pointer, if one has.
func (e *Engine) resumeInFrame(to *Block) (found bool) {
	ss := e.running.stacks
	f, depth := ss.findParked(nil, to)
	if f != nil {
		ss.park(e.running)
		ss.resume(f).unwindTo(depth, to)
	}
	return f != nil
}

// switchTask leaves the running thread at the end of an exception, unless that is the one to go on.
func (e *Engine) switchTask(t *thread) {
	if t != e.running {
		e.warnIfTasksAreGuessed()
		e.leaveTask()
		t.stacks.resume(t.fiber)
	}
}

// completeInterruptedSwitch precedes an interrupt. If that has come after a switch has loaded a parked task's stack
// pointer, its registers are saved there, so it interrupts that task.
func (e *Engine) completeInterruptedSwitch() {
	if !e.cpu.spReplaced || e.traits.StacksRegisters || e.running.evidence() != ByReplacement {
		return
	}
	routine := e.running.pending
	next := e.findThread(func(t *thread) bool { return t.meter.holds(e.sp, 0) })
	if next == nil || next == e.running || !next.isFiber() || next.firstHandler > 0 || routine == noBlock {
		return
	}
	e.switchTask(next)
	if next.stack.Top().function != routine.ID {
		next.tailCall(routine)
	}
	next.pending = routine
}

// leaveTask parks the running thread. Its handlers end, and its outermost barrier stays to say where it goes on.
// But a handler that has called the switch, on the thread's own stack, may go on later.
func (e *Engine) leaveTask() {
	t := e.running
	if t.firstHandler > 0 && !t.hasCalledSwitch() {
		t.closeFrom(t.firstHandler, byTaskSwitch)
	}
	t.stacks.park(t)
}

func (e *Engine) startTask(to *Block) {
	e.leaveTask()
	e.running.stacks.start(e.sp, to)
	e.cpu.spReplaced = false
}

// hasCalledSwitch reports whether a thread's handler waits in a call of a switch. It may be on a second stack that the task
// has for system calls, if the switch ends with an ordinary return.
func (t *thread) hasCalledSwitch() bool {
	call := &t.stack[t.stack.CallStart()]
	if t.e.traits.StacksRegisters || call.Role != Called || call.CallerSP == 0 || !*event.At(&t.e.replacesSP, call.function) {
		return false
	}
	return t.meter.holds(call.CallerSP, 0) || t.pending.Ending == isa.Return
}

// returnsOnOtherStack is true at the end of a switch that has made calls since it loaded the stack pointer, as one does to
// set up an MPU.
func (t *thread) returnsOnOtherStack() bool {
	e, from := t.e, t.pending
	if from.Ending != isa.Return || !from.Stack.Known || t.evidence() != ByReplacement || len(t.stack) == 0 {
		return false
	}
	callerSP := t.stack.Top().CallerSP
	return callerSP != 0 && e.lastSP+uint64(from.Stack.Change) != callerSP && *event.At(&e.replacesSP, from.ID)
}

// hasHandlerOnSystemStack is true of a task whose handler has moved to the stack that the CPU began on. All tasks share
// that, so the handler cannot outlive a switch.
func (t *thread) hasHandlerOnSystemStack() bool {
	own := t.e.cpu.own
	if t.firstHandler == 0 || own == nil || t.evidence() != ByReplacement {
		return false
	}
	sp := t.stack.Top().CallerSP
	return sp != 0 && own.meter.holds(sp, 0) && !t.meter.holds(sp, 0)
}
