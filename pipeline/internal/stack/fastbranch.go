package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file has the fast path's calls, jumps and returns. Each changes nothing unless it reports that it is done.

// branchFast follows a branch that is not quiet, or reports that only the reference path can.
func (t *thread) branchFast(from, to *Block, sp, now uint64, keepsSP bool) bool {
	switch top := t.stack.Top(); {
	case to.function == 0 || to.Address == from.End():
		return false
	case from.Ending == isa.Return:
		first := t.stack.CallStart()
		return first >= 2 && t.stack.returnsPlainly(first, to, sp) && t.exitFast(first, now, byReturn)
	case from.Ending == isa.Call:
		return t.isPlainCall(to, sp) && t.enterFast(to, from.Link(), t.e.callerSPAt(sp), 0, Called, now, byCall)
	case from.Ending != isa.Jump && from.Ending != isa.Branch || from.Binds:
		return false
	case from.Import == "" && top.isJumpThroughTable(to, sp):
		return keepsSP
	case !t.isPlainJumpAway(to, sp):
		return false
	case top.Block.Stub:
		return t.leaveStubFast(from, to, now)
	case from.Import != "" || top.tails >= longTailChain || !to.isPlainCallee:
		return false
	case from.jumpsThroughPointer():
		return t.dispatchFast(to, now)
	default:
		return t.enterFast(to, top.ReturnTo, top.CallerSP, top.tails+1, Reached, now, byTailCall)
	}
}

// notePlainCallee follows a block's first call, which has done all that only the first needs.
func (b *Block) notePlainCallee() { b.isPlainCallee = b.Entry || !b.Sized }

// isPlainCall is true if the frame is on the same stack.
func (t *thread) isPlainCall(to *Block, sp uint64) bool {
	return to.isPlainCallee && (sp == 0 || t.stack.Top().mayCallWith(sp))
}

// isJumpThroughTable is true for a jump within a frame that is no return.
func (f *Frame) isJumpThroughTable(to *Block, sp uint64) bool {
	return to.function == f.function && to.Address != f.ReturnTo && sp <= f.CallerSP
}

// isPlainJumpAway is true for a jump to another function's start, from an ordinary frame that is gone.
func (t *thread) isPlainJumpAway(to *Block, sp uint64) bool {
	top := t.stack.Top()
	return to.Entry && to.function != top.function && top.Role <= Called && (sp == 0 || t.e.callerSPAt(sp) == top.CallerSP)
}

// returnsPlainly is true if the call at an index ends, with its tail calls, and its caller goes on.
func (fs Frames) returnsPlainly(first int, to *Block, sp uint64) bool {
	call := &fs[first]
	return call.ReturnTo == to.Address && call.CallerSP == sp && call.Role <= Called && fs[first-1].function == to.function
}

// leaveStubFast gives a stub's frame to the function that it leads to, once that is known.
func (t *thread) leaveStubFast(from, to *Block, now uint64) bool {
	stub := *t.stack.Top()
	if to.Stub || stub.function != from.ID || t.interpreting || t.floor > 0 || !t.mayEnter(to) ||
		!t.exitFast(len(t.stack)-1, now, byStub) {
		return false
	}
	return t.enterFast(to, stub.ReturnTo, stub.CallerSP, stub.tails, Reached, now, byStub)
}

// dispatchFast follows the first tail call of a chain through a pointer, unless that is in an interpreter.
func (t *thread) dispatchFast(to *Block, now uint64) bool {
	top, isSibling := t.stack.Top(), t.e.isSibling
	if top.tails > 0 || to.Cold || int(top.function) >= len(isSibling) || isSibling[top.function] ||
		!t.enterFast(to, top.ReturnTo, top.CallerSP, 1, Reached, now, byTailCall) {
		return false
	}
	t.stack.Top().isDispatched = true
	return true
}

// mayEnter is true if there is room for a frame, which is hidden or shown as any other.
func (t *thread) mayEnter(to *Block) bool {
	switch {
	case len(t.stack) >= min(cap(t.stack), event.MaxDepth/2):
		return false
	case t.interpreting:
		return !to.Kernel
	}
	return to.named && len(t.shown) > t.floor && len(t.shown) < event.MaxDepth &&
		(t.e.cursor == nil || t.e.cursor.Knows(to.method))
}

// enterFast opens a frame if it may, and shows it unless it is part of an interpreter.
func (t *thread) enterFast(
	to *Block, returnTo, callerSP uint64, tails uint16, role Role, now uint64, rule event.Rule,
) bool {
	if !t.mayEnter(to) {
		return false
	}
	t.stack = t.stack[:len(t.stack)+1]
	f := t.stack.Top()
	f.fill(to, returnTo, callerSP, tails, role)
	if t.interpreting {
		return true
	}
	f.shownAt = int32(len(t.shown))
	t.shown = append(t.shown, to.method)
	if c := t.e.cursor; c != nil {
		c.Enter(to.method, t.cpuAt(now))
	} else {
		t.describe(t.e.out.Add(), moment{now, t.cpuAt(now)}, event.Enter, rule)
	}
	return true
}

// exitFast closes the frames from an index on, if either no native frame is shown or that one is.
// A cursor cannot leave its outermost call.
func (t *thread) exitFast(first int, now uint64, rule event.Rule) bool {
	c, left := t.e.cursor, len(t.shown)
	if left > t.floor {
		left = int(t.stack[first].shownAt)
	}
	if first < max(2, t.base) || left < min(t.floor, len(t.shown)) || c != nil && len(t.shown)-left >= c.Depth {
		return false
	}
	for ; len(t.shown) > left; t.shown = t.shown[:len(t.shown)-1] {
		if c != nil {
			c.Exit(t.cpuAt(now))
		} else {
			t.describe(t.e.out.Add(), moment{now, t.cpuAt(now)}, event.Exit, rule)
		}
	}
	t.meter.unchanged = min(t.meter.unchanged, left)
	t.stack = t.stack[:first]
	return true
}

// cpuAt returns the running thread's own time at a wall time.
func (t *thread) cpuAt(wall uint64) uint64 { return wall + t.ran - t.e.since }

func (t *thread) runCodeFast(code event.CodeID, now uint64) {
	switch c := t.e.cursor; {
	case c == nil:
		t.run(code, moment{now, t.cpuAt(now)})
	case code != event.NoCode || t.inCode:
		t.inCode = code != event.NoCode
		c.Run(code, t.cpuAt(now))
	}
}
