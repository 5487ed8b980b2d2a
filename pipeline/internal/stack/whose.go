package stack

import (
	"cmp"

	"emutrace/pipeline/internal/isa"
)

// This file and those that it names decide whose stack a step is on, by the best evidence that there is.
//
//  1. The guest says so (here and kernel.go).
//  2. The architecture says so, by a return from an exception (tasks.go).
//  3. The stack pointer lies in a known stack (landing.go and ranges.go), or in the scheduler's (wait.go).
//  4. Nothing else fits, so a new stack begins. Without stack pointers, that is a guess (guess.go).

// chooseStack switches to the stack that a verdict names. It reports whether code has also gone on there.
func (e *Engine) chooseStack(v Verdict, to *Block) (hasGoneOn bool) {
	c, t := e.cpu, e.running
	switch v.Stack {
	case SameStack:
	case OwnStack:
		t.stacks.park(t)
		if v.EndsStack {
			t.stacks.retire(t, v.ClosingRule)
		}
		e.switchTo(c.own)
	case LabelledStack:
		return e.switchByLabel(v, to)
	case AnnouncedStack:
		e.completeSwitch(v.CarriesBranch)
	case ResetStack:
		e.reset(v.ClosingRule)
	case ExecutedStack:
		e.beginSuccessor(v.ClosingRule)
	case InterruptedStack:
		e.switchTask(cmp.Or(e.findThread(e.wasInterruptedHere), t))
	}
	return false
}

// completeSwitch goes to the thread that a kernel has announced. If no kernel code did the switch, each thread
// keeps its own pending branch.
func (e *Engine) completeSwitch(carriesBranch bool) {
	if carriesBranch {
		e.handOver()
		return
	}
	e.running.kept = e.running.pending
	e.handOver()
	next := e.running
	next.pending = next.kept
	next.kept = noBlock
}

// switchByLabel is for a runtime that moves stacks while they are parked, and whose scheduler runs on the CPU's own.
func (e *Engine) switchByLabel(v Verdict, to *Block) (hasGoneOn bool) {
	c, t := e.cpu, e.running
	ss, branch := t.stacks, t.pending
	if t == c.own {
		t.closeFrom(0, v.ClosingRule)
	} else {
		ss.park(t)
	}
	f := ss.byKey[c.label]
	isParked := f != nil && f.parked
	switch {
	case v.CarriesBranch && isParked:
		ss.resume(f).pending = branch
	case v.CarriesBranch:
		ss.begin(c.label, e.nameAt(to)).pending = branch
	case to.Entry:
		ss.start(c.label, to)
	case isParked:
		ss.resume(f).resumeMoved(to)
	default:
		// A thread that ends goes back to its own stack in this way.
		e.switchTo(c.own)
		c.own.arrive(to)
	}
	return !v.CarriesBranch
}

// resumeMoved goes on at a block, on a stack that may have been copied to another place.
func (t *thread) resumeMoved(to *Block) {
	if len(t.stack) == 0 || t.stack.Top().ReturnTo != to.Address {
		t.unwind(to)
		return
	}
	distance := t.e.sp - t.stack.Top().CallerSP
	for i := 0; distance != 0 && i < len(t.stack); i++ {
		if t.stack[i].CallerSP != 0 {
			t.stack[i].CallerSP += distance
		}
	}
	t.returnTo(to)
}

// follow applies the branch of a block that has led where it can, on whichever stack it lands.
func (e *Engine) follow(from, to *Block) {
	t := e.running
	e.noteRetry(from, to)
	if isQuiet := to.ID == from.quietIn; isQuiet && len(t.stack) > 0 && t.stack.Top().function == to.ID {
		return
	}
	if evidence := t.evidence(); evidence != ByReplacement || len(t.stack) == 0 {
		t.follow(from, to, evidence == ByBranch && e.sp != 0)
	} else {
		e.followInFirmware(from, to)
	}
}

// followInFirmware looks for another stack only after the stack pointer was replaced.
func (e *Engine) followInFirmware(from, to *Block) {
	t := e.running
	isTaken := to.Address != from.Next
	// A handler may jump on after it has moved to a stack of its own.
	maySwitch := from.Ending == isa.Return || from.Ending == isa.StackSwitch ||
		from.Ending == isa.Jump && t.firstHandler == 0
	switches := isTaken && maySwitch && e.cpu.spReplaced
	if isTaken && (maySwitch || from.Ending == isa.Call) {
		e.cpu.spReplaced = false
	}
	switch {
	case switches && from.Ending == isa.Jump && to.Entry && to.File != from.File && !t.isFiber():
		t.closeFrom(0, byNewProgram)
		t.arrive(to)
	case switches && !to.Entry && to.isInOtherCopy(from) && t.stacks.all.Len() == 1:
		// A boot loader has moved itself, and its stack too.
		t.follow(from, to, false)
	case switches:
		e.followStackSwitch(from, to)
	case isTaken && from.Ending == isa.Return && e.sp == 0 && to.Address != t.stack.Top().ReturnTo:
		e.returnByGuess(from, to)
	default:
		t.follow(from, to, false)
	}
}

// followStackSwitch follows a return or a jump after the stack pointer was replaced. Handlers stay open on the
// thread that it leaves, as one of them may have made the call that switches.
func (e *Engine) followStackSwitch(from, to *Block) {
	t := e.running
	if caller := e.callerAt(to); caller != nil {
		if caller != t {
			t.stacks.park(t)
			t.stacks.resume(caller.fiber)
		}
		caller.returnAt(to)
		return
	}
	if best, misfit := e.bestFit(to); misfit == exact && best != t {
		e.switchTask(best)
		e.resumeInterrupted(to)
		return
	}
	isInHandlersFrame := t.stack[t.stack.CallStart()].Role == Interruption
	isJump := from.Ending == isa.Jump || isa.ReturnsByAlternateLink(from.set, from.bytes)
	switch {
	case isJump && e.jumpToScheduler(to):
	case isJump && isInHandlersFrame && to.Entry:
		t.tailCall(to)
	case !e.isKernelsChoice(t) && e.cpu.task.mayHold(e.sp) && e.followKernel(to):
	default:
		t.follow(from, to, true)
	}
}

// divert goes on at a block that no branch led to, which may be in an outer frame or on another stack.
func (e *Engine) divert(to *Block) {
	t := e.running
	if e.sp == 0 || len(t.stack) == 0 {
		t.land(to)
		return
	}
	top := t.stack.Top()
	staysPut := top.function == to.ID && e.sp <= top.CallerSP
	if !staysPut && (t.evidence() != ByBranch || !t.landBySP(t.pending.asJump(), to)) {
		t.land(to)
	}
}
