package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// obey does as a guest has said. It is the only place where a handler begins or ends by a guest's word.
func (e *Engine) obey(v Verdict, to *Block) {
	t := e.running
	if v.Closes > 0 {
		t.closeFrom(len(t.stack)-v.Closes, v.ClosingRule)
	}
	if v.DropsBranch {
		t.pending = noBlock
		e.cpu.spReplaced = e.sp != 0 && t.evidence() == ByReplacement
	}
	if v.EndsStack && v.Stack == SameStack {
		t.end(v.ClosingRule)
	}
	if hasGoneOn := e.chooseStack(v, to); hasGoneOn {
		return
	}
	t = e.running
	if v.LeavesHandler {
		e.leaveHandler(v.ClosingRule)
		e.cpu.isResumed = true
	}
	if v.Suspends {
		t.push(t.pending, isa.NoAddress, 0, 0, Barrier, v.Rule)
		t.pending = noBlock
	}
	if v.NamesStack {
		t.rename(e.nameAt(to))
	}
	switch v.Entry {
	case ByTheBranch:
		e.follow(t.pending, to)
	case AsFrame:
		t.pushEntry(to, v.Role, v.Rule)
	case AsHandlerAfterBranch:
		e.completeBranch(v.Via)
		e.enterHandler(v, to)
	case AsHandler:
		e.enterHandler(v, to)
	case FromException:
		e.returnFromException(to)
	case InPlace:
		t.arrive(to)
	case ByUnwinding:
		e.noteRetry(t.pending, to)
		e.divert(to)
	case AskAgain, Passing, Ignored:
	}
}

// completeBranch follows the pending branch before a handler begins, so that the handler's caller is the function
// that holds the saved pc.
func (e *Engine) completeBranch(address uint64) {
	from := e.running.pending
	handlerSP := e.sp
	if e.lastSP != 0 && address != from.End() {
		e.lastSP += uint64(from.Stack.Change)
	}
	e.sp = e.lastSP
	place := e.emptyAt(address)
	e.transfer(place, true)
	e.running.pending = place
	e.sp = handlerSP
}

// enterHandler keeps the pending branch in a barrier, until the next address on this stack is known.
func (e *Engine) enterHandler(v Verdict, to *Block) {
	e.completeInterruptedSwitch()
	c, t := e.cpu, e.running
	e.noteLostHandler()
	e.measureStackedRegisters()
	resume := isa.NoAddress
	if v.AwaitsResume {
		resume = c.resume
	}
	t.push(t.pending, resume, e.lastSP, 0, Barrier, v.Rule)
	t.stack.Top().spReplaced = c.spReplaced
	c.spReplaced = false
	t.pushEntry(to, v.Role, v.Rule)
}

// leaveHandler ends the running thread's innermost handler, and goes back to the block that was pending then.
// If that handler began before the trace did, no block is.
func (e *Engine) leaveHandler(rule event.Rule) {
	t := e.running
	barrier := t.stack.InnermostBarrier()
	if barrier < 0 {
		t.pending = noBlock
		e.lastSP = e.sp
		return
	}
	held := t.stack[barrier]
	t.pending = held.Block
	e.lastSP = held.CallerSP
	e.cpu.spReplaced = held.spReplaced
	t.closeFrom(barrier, rule)
}
