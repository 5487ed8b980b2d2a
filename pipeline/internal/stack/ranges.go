package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
)

// This file is for a handler that returns to a thread's own stack, but not as that was left: it delivers a signal, lets
// a routine switch tasks, or has leaked some of the stack. That starts no thread.

var (
	byDiversion = event.NewRule("a handler returns to another function on the interrupted stack")
	byLaunch    = event.NewRule("the code that launches a task returns to the task's first function")
)

// largestContext is the most that a task's saved registers take.
const largestContext = 2048

// stoppedAbove returns the index of the innermost barrier whose code had stopped a little above a stack pointer, or -1.
func (t *thread) stoppedAbove(sp uint64) int {
	for i := len(t.stack) - 1; i >= 0; i-- {
		if t.stack[i].Role == Barrier {
			held := t.interruptionAt(i)
			if stopped := held.sp + uint64(held.Stack.Change); sp < stopped && stopped-sp <= largestContext && !held.spReplaced {
				return i
			}
		}
	}
	return -1
}

// divertedThread returns the interrupted thread whose stack, as far as that has been used, holds the stack pointer.
func (e *Engine) divertedThread(to *Block) *thread {
	return e.findThread(func(t *thread) bool {
		held, _ := t.interruption()
		hasLeaked := held.Block != nil && held.leadsDirectlyTo(to)
		return t.meter.span.holds(e.sp, 0) && t.stoppedAbove(e.sp) >= 0 && (to.Entry || hasLeaked || t == e.running)
	})
}

// stayInRange goes on with that thread, and reports whether there is one.
func (e *Engine) stayInRange(to *Block) bool {
	t := e.divertedThread(to)
	if t != nil {
		e.switchTask(t)
		e.goOnElsewhere(to)
	}
	return t != nil
}

// goOnElsewhere goes on with the running thread, at a place or with a stack pointer that it has not stopped at.
func (e *Engine) goOnElsewhere(to *Block) {
	t := e.running
	e.cpu.spReplaced = false
	held, isInterrupted := t.interruption()
	barrier := t.stoppedAbove(e.sp)
	if barrier < 0 {
		barrier = t.stack.InnermostBarrier()
	}
	switch depth := landingDepth(t.stack, to, e.sp); {
	case isInterrupted && held.leadsDirectlyTo(to):
		e.resumeInterrupted(to)
	case depth > 0 && !to.Entry:
		t.unwindTo(depth, to)
	case barrier >= 0:
		t.closeFrom(barrier+1, ByInterruptReturn)
		t.stack[barrier].isDiverted = true
		if t.firstHandler == barrier+1 {
			t.leaveHandlers()
		}
		t.pushEntry(to, Reached, byDiversion)
	case to.Entry && t.hasLeftFirstFrame():
		t.closeFrom(0, byLaunch)
		t.pushEntry(to, Reached, byLaunch)
	case to.Entry:
		t.pushEntry(to, Reached, byDiversion)
	default:
		t.land(to)
	}
}

// hasLeftFirstFrame is true of a task that has begun in a handler, or in the end of one, and is now back at its top.
func (t *thread) hasLeftFirstFrame() bool {
	return t.isFiber() && len(t.stack) > 0 && t.stack[0].CallerSP != 0 && t.stack[0].CallerSP <= t.e.sp
}

// resumeDiverted goes back to code that was interrupted before a diversion, and reports whether any fits.
func (e *Engine) resumeDiverted(to *Block) bool {
	barrier := -1
	t := e.findThread(func(t *thread) bool {
		for i, f := range slices.Backward(t.stack) {
			if f.isDiverted && t.mayResume(t.interruptionAt(i), to) {
				barrier = i
				return true
			}
		}
		return false
	})
	if t == nil {
		return false
	}
	e.switchTask(t)
	t.closeFrom(barrier+1, ByInterruptReturn)
	t.stack[barrier].isDiverted = false
	e.resumeInterrupted(to)
	return true
}

// mayResume reports whether diverted code goes on at a block. After a block whose effect on the stack pointer is not
// known, it is enough that the stack is the thread's.
func (t *thread) mayResume(held interruption, to *Block) bool {
	misfit := t.e.misfitOf(held, to)
	return misfit <= smallestMisfit || misfit != tooFar && held.leadsDirectlyTo(to) && t.meter.holds(t.e.sp, 0)
}
