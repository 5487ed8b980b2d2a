package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// A state machine written with tail calls must not grow the stack for ever.
const (
	longTailChain    = 64
	longestTailChain = 256
)

// follow applies the branch by which the thread left a block and came to a site.
func (t *Thread) follow(from *block, to *Site) {
	ending := from.Ending
	if len(t.stack) == 0 || from.fallsThroughTo(to) {
		ending = isa.FallThrough
	}
	if ending == isa.Jump {
		if from.site.Binds {
			t.enterResolver(to)
			return
		}
		if from.site.Import != "" {
			t.jumpThroughSlot(from.site, to)
		}
	}
	if t.fibers != nil && !t.fibers.Labelled && t.m.SP != 0 && ending != isa.FallThrough && t.followStack(ending, to) {
		return
	}
	switch ending {
	case isa.FallThrough:
		t.Arrive(to)
	case isa.Call:
		if !to.named {
			t.m.ask(from.site.Import, to)
		}
		// Within one function, BL is a far jump, or enters a local subroutine.
		// Bounds without a symbol may hold several functions, as those of a PLT do.
		if to.Entry || !to.Sized || to.Name == "" || to.Function != from.site.Function {
			t.push(to, from.Link(), t.m.callerSP(), 0, Called, byCall)
			to.notePlainCallee()
		}
	case isa.Branch, isa.Jump:
		t.jump(to, ending == isa.Jump)
	case isa.Return, isa.StackSwitch:
		t.returnTo(to)
	case isa.ExceptionReturn:
		// A vector's stub only changes mode on its way to the handler.
		if from.site.Stub || t.m.guest == nil {
			t.jump(to, false)
		} else {
			t.m.guest.Resume(t, to)
		}
	}
}

// fallsThroughTo reports whether the block's branch was not taken. That is so if the very next address follows,
// unless a function starts there that the block may have called or jumped to.
func (b *block) fallsThroughTo(to *Site) bool {
	return to.Address == b.End() && (!to.Entry || b.Ending >= isa.Return)
}

func (t *Thread) jump(to *Site, mayReturn bool) {
	top := t.Top()
	moved := top.function != to.ID
	frameIsGone := t.m.SP >= top.callerSP
	// In a recursion, a function's cold part may rejoin it at the very address that it returns to.
	leavesFunction := moved && !top.Site.Cold
	switch {
	case !to.Entry && to.Address == top.ReturnTo && (mayReturn && frameIsGone || leavesFunction):
		t.returnTo(to)
	case !moved:
	case top.Site.Stub:
		t.leaveStub(to)
	case to.Entry || !to.IsSingle() || to.Cold:
		t.tailCall(to)
	case to.Name == "":
		// With no symbol to mark it, this may be a cold part or a stub.
		if !t.UnwindInto(to) {
			t.tailCall(to)
		}
	default:
		if !t.UnwindInto(to) {
			t.replaceTop(to, byJumpAside)
		}
	}
}

func (t *Thread) tailCall(to *Site) {
	to.notePlainCallee()
	if t.Top().tails >= longTailChain {
		// Going back to the caller's first frame in the chain keeps every call's caller.
		caller := t.CallStart()
		for t.stack[caller].function != t.Top().function {
			caller++
		}
		t.PopTo(caller+1, byLongChain)
	}
	if top := t.Top(); top.tails < longestTailChain {
		t.push(to, top.ReturnTo, top.callerSP, top.tails+1, Reached, byTailCall)
	} else {
		t.replaceTop(to, byLongChain)
	}
}

// isOutOfReach reports whether a frame lies behind a barrier that a branch to a site cannot pass.
// Only user code can jump out of a handler.
func (f *Frame) isOutOfReach(to *Site) bool { return f.Role == Barrier && to.Kernel }

func (t *Thread) returnTo(to *Site) {
	innermost := t.CallStart()
	for i := innermost; i >= 0 && !t.stack[i].isOutOfReach(to); i-- {
		// In a recursion many frames have one return address, and only the stack pointer tells them apart.
		f := &t.stack[i]
		if f.ReturnTo == to.Address && (f.callerSP == 0 || f.callerSP >= t.m.SP || t.fibers != nil && t.fibers.Labelled) {
			t.popTo(i-int(f.tails), exitOrUnwind(i == innermost), byReturn)
			t.Arrive(to)
			return
		}
	}
	t.strayReturn(to)
}

func exitOrUnwind(onlyInnermostCallEnds bool) event.Action {
	if onlyInnermostCallEnds {
		return event.Exit
	}
	return event.Unwind
}

// strayReturn follows a return to an address that no frame remembers.
func (t *Thread) strayReturn(to *Site) {
	if t.Top().Site.Stub {
		t.leaveStub(to)
		return
	}
	if t.m.guest != nil && t.m.guest.StrayReturn(t, to) {
		return
	}
	if to.Entry {
		if to.ID != t.Top().function {
			t.tailCall(to)
		}
		return
	}
	if !t.UnwindInto(to) {
		t.PopTo(t.CallStart()+1, byUnseenCaller)
		t.replaceTop(to, byUnseenCaller)
	}
}

// UnwindInto pops to the frame of the function that holds a site, as after longjmp or
// a C++ exception. It reports whether there is such a frame.
func (t *Thread) UnwindInto(to *Site) bool {
	found := -1
	for i := len(t.stack) - 1; i >= 0 && !t.stack[i].isOutOfReach(to); i-- {
		f := &t.stack[i]
		hasReturned := f.callerSP != 0 && f.callerSP <= t.m.SP && i < t.CallStart()
		if f.function != to.ID || hasReturned {
			continue
		}
		if to.IsSingle() {
			found = i
			break
		}
		// Without symbols, the best guess is the caller entered closest below the target.
		isCandidate := i < len(t.stack)-1 && f.Site.Offset <= to.Offset
		if isCandidate && (found < 0 || f.Site.Offset > t.stack[found].Site.Offset) {
			found = i
		}
	}
	if found >= 0 {
		t.popTo(found+1, exitOrUnwind(found+1 >= t.CallStart()), byJumpOut)
	}
	return found >= 0
}

// Divert is Land for a source with stack pointers, by which the site may be in an outer frame or on another stack.
func (t *Thread) Divert(at *Site) {
	staysPut := len(t.stack) > 0 && t.Top().function == at.ID && t.m.SP <= t.Top().callerSP
	if !staysPut && (len(t.stack) == 0 || t.fibers.Labelled || !t.land(isa.Jump, at)) {
		t.Land(at)
	}
}

// Land goes on at a site that no branch led to: in a frame of its function if there is one.
func (t *Thread) Land(at *Site) {
	if !t.UnwindInto(at) {
		t.Arrive(at)
	}
}
