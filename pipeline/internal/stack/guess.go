package stack

import (
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/isa"
)

// This file tells tasks apart by addresses alone, for a source that has no stack pointer.

// guessTask follows a return from an exception to where no interrupted code can go on.
func (e *Engine) guessTask(to *Block) {
	const longestSkip = 16 // a handler may step over a few instructions
	t := e.running
	held, _ := t.interruption()
	isRedirected := to.Sized && !to.Entry && t.stack.hasFrameOf(to) && !e.guessesTasks
	if isRedirected || to.Address-held.End() <= longestSkip || to.Address-held.Target <= longestSkip {
		e.leaveHandler(ByInterruptReturn)
		t.land(to)
		return
	}
	e.warnIfTasksAreGuessed()
	e.leaveTask()
	t.stacks.start(uint64(len(e.threads)), to)
}

func (fs Frames) hasFrameOf(b *Block) bool {
	return slices.ContainsFunc(fs, func(f Frame) bool { return f.function == b.ID })
}

// returnByGuess follows a return to an unexpected address. If a parked task has a call open with that
// return address, the two were taken for each other, and change places.
func (e *Engine) returnByGuess(from, to *Block) {
	t := e.running
	for parked := range t.stacks.parkedThreads {
		for i, f := range slices.Backward(parked.stack) {
			if f.ReturnTo == to.Address && f.CallerSP == 0 {
				t.borrow(parked.stack[i+1:])
				t.stacks.park(t)
				t.stacks.resume(parked.fiber)
				parked.returnAt(to)
				return
			}
		}
	}
	if top := t.stack.Top(); top.ReturnTo != isa.NoAddress && !top.Block.Stub && !t.stack.hasFrameOf(to) {
		e.warnIfTasksAreGuessed()
	}
	t.follow(from, to, false)
}

// borrow puts another stack's frames on this one, without showing them as calls.
func (t *thread) borrow(frames Frames) {
	for _, f := range frames {
		f.shownAt = hidden
		t.stack = append(t.stack, f)
		if f.Role == Barrier && t.firstHandler == 0 {
			t.firstHandler = len(t.stack)
		}
	}
}

func (e *Engine) warnIfTasksAreGuessed() {
	if e.sp == 0 {
		e.guessesTasks = true
		e.table.Outcome.Infer(ending.Guessed, "the program switches tasks, but the trace has no stack pointer; "+
			"so tasks are merged or mixed up where they stop at the same place, "+
			"and their stacks cannot be trusted; "+e.start.Advice)
	}
}
