package callstack

import (
	"slices"

	"emutrace/pipeline/internal/isa"
)

// This file has the rules that need a stack pointer. They decide on which stack, and
// in which of its frames, a branch lands that is no ordinary return, call or tail call.

// Distances between stack pointers, in bytes.
const (
	// smallFrame is the most that a stub or a helper leaves pushed as it passes control on.
	smallFrame = 256
	// largeFrame is the most that a frame is taken to have, if no call from it shows its size.
	largeFrame = 64 << 10
	// largestFrame is more than a whole stack usually has.
	largestFrame = 64 << 20
)

func isNear(a, b uint64) bool { return a-b+smallFrame <= 2*smallFrame }

// callerSP is the stack pointer that a function would return with, if it were entered now.
func (m *Machine) callerSP() uint64 {
	if m.SP == 0 {
		return 0
	}
	return m.SP + m.CallPushes
}

// FitsTailCall reports whether the stack pointer may be the one that the innermost function was entered with.
func (t *Thread) FitsTailCall() bool {
	return len(t.stack) == 0 || t.m.SP == 0 || t.Top().callerSP == 0 || t.Top().callerSP == t.m.callerSP()
}

// followStack follows a branch by the stack pointer, unless it is an ordinary one. It reports whether it did.
func (t *Thread) followStack(ending isa.Ending, to *Site) bool {
	m := t.m
	top := t.Top()
	switch ending {
	case isa.Call:
		isOnSameStack := top.callerSP == 0 || top.callerSP+smallFrame-m.SP <= largestFrame
		if !isOnSameStack {
			t.startFiber(to)
		} else if len(t.stack) == 1 {
			t.passOverTrampoline(to)
		}
		return !isOnSameStack
	case isa.Return, isa.StackSwitch:
		if m.SP == top.callerSP {
			return t.leaveFirstFrame(to)
		}
	case isa.Branch, isa.Jump:
		isInFrame := top.callerSP == 0 || m.SP <= top.callerSP
		isLocal := ending == isa.Branch || to.ID == top.function && isInFrame
		if m.callerSP() == top.callerSP || isLocal && isNear(m.SP, m.LastSP) || to.Cold && isInFrame {
			return false
		}
	default:
		return false
	}
	return t.land(ending, to)
}

// passOverTrampoline names a fiber after its first callee, if the code that it began in has made no frame.
func (t *Thread) passOverTrampoline(callee *Site) {
	f := t.fiber
	if !f.hasCalled && f.key == t.m.callerSP() {
		t.Rename(t.m.NameAt(callee))
	}
	f.hasCalled = true
}

// leaveFirstFrame follows the return of a fiber's first function to the code that ends the fiber.
func (t *Thread) leaveFirstFrame(to *Site) bool {
	if t.Top().ReturnTo != isa.NoAddress || t.CallStart() > 0 || t.fiber.key == 0 {
		return false
	}
	t.PopTo(0, byFiberEnd)
	t.Push(to, Reached, byFiberEnd)
	return true
}

func (t *Thread) land(ending isa.Ending, to *Site) bool {
	fs := t.fibers
	sp := t.m.SP
	top := t.Top()
	returnsHere := func(f Frame) bool { return f.ReturnTo == to.Address && f.callerSP == sp }
	likely := fs.bySP[sp]
	if likely != nil && slices.ContainsFunc(likely.innermostFrames(), returnsHere) {
		fs.Park(t)
		fs.resume(likely).returnTo(to)
		return true
	}
	// A guest that has seen the stack pointer replaced may have stacks that are very close together.
	isNearTop := isNear(t.m.callerSP(), top.callerSP) && !fs.Labelled
	switch {
	case to.Address == top.ReturnTo && isNearTop && sp <= top.callerSP:
		// A helper that saves registers for its caller returns with them pushed. A higher stack
		// pointer means an outer frame, whose landing pad follows a call that never returns.
		t.PopTo(t.CallStart(), byReturn)
		t.Arrive(to)
		return true
	case to.Entry && !to.Cold:
		if isNearTop || top.callerSP == 0 && isNear(sp, t.m.LastSP) {
			return false
		}
		t.startFiber(to)
		return true
	}
	if depth := landingDepth(t.stack, to, sp); depth > 0 {
		t.unwindTo(depth, to)
		return true
	}
	if f, depth := fs.findParked(likely, to); f != nil {
		fs.Park(t)
		fs.resume(f).unwindTo(depth, to)
		return true
	}
	if fs.Labelled && to.Address == top.ReturnTo {
		return false // the function has moved its caller to another stack
	}
	staysInFrame := ending == isa.Jump && isNear(sp, t.m.LastSP) && top.callerSP-sp <= largeFrame
	leavesSubroutine := to.ID == top.function && isNear(sp, top.callerSP)
	if isNearTop || leavesSubroutine || staysInFrame || top.callerSP == 0 {
		return false
	}
	t.startFiber(to)
	return true
}

// Leap is Follow for a return or a jump after the stack pointer was replaced, where stacks are labelled.
func (t *Thread) Leap(to *Site) {
	if !t.followStack(t.m.blocks[t.Pending].Ending, to) {
		t.Follow(to)
	}
}

// ReturnsAt reports whether an open call returns to a site with the stack pointer as it is.
func (t *Thread) ReturnsAt(to *Site) bool { return t.callReturningAt(to) >= 0 }

// Return ends the call that [Thread.ReturnsAt] has found, and all that began after it.
func (t *Thread) Return(to *Site) {
	call := t.callReturningAt(to)
	t.popTo(call-int(t.stack[call].tails), exitOrUnwind(call >= t.CallStart()), byReturn)
	t.Arrive(to)
}

func (t *Thread) callReturningAt(to *Site) int {
	i := len(t.stack) - 1
	for i >= 0 && (t.stack[i].ReturnTo != to.Address || t.stack[i].callerSP != t.m.SP) {
		i--
	}
	return i
}

// HasFrameAt reports whether the stack pointer lies in a frame of the function at a site.
func (t *Thread) HasFrameAt(to *Site) bool { return landingDepth(t.stack, to, t.m.SP) > 0 }

// Unwind goes on at a site, in the frame that the stack pointer lies in if there is one.
func (t *Thread) Unwind(to *Site) {
	if depth := landingDepth(t.stack, to, t.m.SP); depth > 0 {
		t.unwindTo(depth, to)
	} else {
		t.Land(to)
	}
}

// ResumeAt switches to the parked stack that has a frame at a site and the stack pointer, and reports whether one has.
// It parks the running thread, if that is not parked already.
func (fs *Fibers) ResumeAt(to *Site) bool {
	f, depth := fs.findParked(nil, to)
	if f != nil {
		fs.Park(fs.m.running)
		fs.resume(f).unwindTo(depth, to)
	}
	return f != nil
}

func (t *Thread) startFiber(at *Site) {
	t.fibers.Park(t)
	t.fibers.Start(t.m.SP, at)
}

// findParked tries the likely stack, and then the others from the last that was parked, as dead ones linger.
func (fs *Fibers) findParked(likely *fiber, to *Site) (*fiber, int) {
	if likely != nil {
		if depth := landingDepth(likely.frames(), to, fs.m.SP); depth > 0 {
			return likely, depth
		}
	}
	for place := fs.all.Back(); place != nil; place = place.Prev() {
		f := place.Value.(*fiber)
		if !f.parked {
			continue
		}
		if depth := landingDepth(f.frames(), to, fs.m.SP); depth > 0 {
			return f, depth
		}
	}
	return nil, 0
}

// landingDepth returns how many frames are left when code goes on at a site with a stack pointer, or 0 if that is
// not on this stack. A frame reaches from its caller's stack pointer down to the one that it made its own call with.
func landingDepth(frames []Frame, to *Site, sp uint64) int {
	floor := isa.NoAddress
	if len(frames) > 0 && to.Sized {
		floor = frames[len(frames)-1].callerSP - 4*smallFrame
	}
	exact := 0
	for i := len(frames) - 1; i >= 0; i-- {
		f := &frames[i]
		if f.Role == Barrier {
			floor = f.callerSP - smallFrame
			continue
		}
		if f.function == to.ID && (floor == sp || floor < sp && sp < f.callerSP) {
			return i + 1
		}
		// The innermost frame has made no call, so its floor is only a guess.
		if floor == sp && exact == 0 && i < len(frames)-1 {
			exact = i + 1
		}
		if f.tails == 0 {
			floor = f.callerSP
		}
	}
	return exact
}

func (t *Thread) unwindTo(depth int, to *Site) {
	t.popTo(depth, exitOrUnwind(depth >= t.CallStart()), byStackPointer)
	if to.Cold && to.ID != t.Top().function {
		t.tailCall(to)
	}
	t.Arrive(to)
}
