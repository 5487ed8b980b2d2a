package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize"
)

// This file decides by the stack pointer on which stack, and in which of its frames, a branch lands that is no
// ordinary return, call or tail call.

// Distances between stack pointers, in bytes.
const (
	// smallFrame is the most that a stub or a helper leaves pushed as it passes control on.
	smallFrame = 256
	// largeFrame is the most that a frame is taken to have, if no call from it shows its size.
	largeFrame = 64 << 10
	// largestFrame is more than a whole stack usually has.
	largestFrame = 64 << 20
)

func absDiff(a, b uint64) uint64 { return max(a, b) - min(a, b) }

func isNear(a, b uint64) bool { return absDiff(a, b) <= smallFrame }

// callerSP is the stack pointer that a function would return with, if it were entered now.
func (e *Engine) callerSP() uint64 { return e.callerSPAt(e.sp) }

func (e *Engine) callerSPAt(sp uint64) uint64 {
	if sp == 0 {
		return 0
	}
	return sp + e.callPushes
}

// mayCallWith reports whether a stack pointer may lie in the frame.
func (f *Frame) mayCallWith(sp uint64) bool { return f.CallerSP+smallFrame-sp <= largestFrame }

func (t *thread) fitsTailCall() bool {
	return len(t.stack) == 0 || t.e.sp == 0 || t.stack.Top().CallerSP == 0 || t.stack.Top().CallerSP == t.e.callerSP()
}

// followBySP follows a branch by the stack pointer, unless it is an ordinary one. It reports whether it did.
func (t *thread) followBySP(from, to *Block) bool {
	e, ending := t.e, from.Ending
	top := t.stack.Top()
	switch ending {
	case isa.Call:
		return t.callBySP(from, to)
	case isa.Return, isa.StackSwitch:
		if e.sp == top.CallerSP {
			return t.leaveFirstFrame(to)
		}
	case isa.Branch, isa.Jump:
		isInFrame := top.CallerSP == 0 || e.sp <= top.CallerSP
		isLocal := ending == isa.Branch || to.ID == top.function && isInFrame
		if e.callerSP() == top.CallerSP || isLocal && isNear(e.sp, e.lastSP) || to.Cold && isInFrame {
			return false
		}
	default:
		return false
	}
	return t.landBySP(from, to)
}

// callBySP reports whether a call is the first of a new stack. If it is made from an outer frame of this one, as in
// generated code that returns by jumps, the frames inside that end.
func (t *thread) callBySP(from, to *Block) bool {
	switch top := t.stack.Top(); {
	case top.CallerSP == 0 || top.mayCallWith(t.e.sp):
		if len(t.stack) == 1 {
			t.passOverTrampoline(to)
		}
	case t.beginsStack(from, to):
		t.startFiber(to)
		return true
	default:
		t.closeBelow(t.e.callerSP())
	}
	return false
}

// beginsStack looks for positive evidence that a branch, which fits no frame of any stack, is onto a new one.
// A stack is a range of memory. Only an instruction that replaces the stack pointer can leave it.
func (t *thread) beginsStack(from, to *Block) bool {
	e, top := t.e, t.stack.Top()
	isGenerated := func(b *Block) bool { return b.File == symbolize.AnonymousFile || b.File == event.GeneratedFile }
	isInRange := e.sp <= t.meter.top && e.sp >= t.meter.lowest
	isBelow := top.CallerSP != 0 && top.mayCallWith(e.sp)
	switch replaces := *event.At(&e.replacesSP, from.ID); {
	case t.evidence() == ByReplacement:
		return !e.isKernelsChoice(t)
	case !isInRange && !isBelow:
		return true
	case isBelow && (!replaces || to.ID == top.function && !to.Entry):
		return false // a large frame, or alloca
	case isInRange:
		// A fiber's stack may be an array in a frame of this one.
		return replaces && to.Entry && !isGenerated(from) && !isGenerated(to)
	}
	return !isGenerated(from) || top.CallerSP-e.sp > largeFrame
}

// closeBelow ends the calls that must have returned, as the stack pointer has reached their callers'.
func (t *thread) closeBelow(sp uint64) {
	depth := len(t.stack)
	for depth > 1 && t.stack[depth-1].Role != Barrier && t.stack[depth-1].CallerSP != 0 && t.stack[depth-1].CallerSP <= sp {
		depth--
	}
	t.popTo(depth, exitOrUnwind(depth >= t.stack.CallStart()), byStackPointer)
}

// passOverTrampoline names a fiber after its first callee, if the code that it began in has made no frame.
func (t *thread) passOverTrampoline(callee *Block) {
	f := t.fiber
	if !f.isNamed && f.key == t.e.callerSP() {
		t.rename(t.e.nameAt(callee))
	}
	f.isNamed = true
}

// leaveFirstFrame follows the return of a fiber's first function to the code that ends the fiber.
func (t *thread) leaveFirstFrame(to *Block) bool {
	if t.stack.Top().ReturnTo != isa.NoAddress || t.stack.CallStart() > 0 || !t.isFiber() {
		return false
	}
	t.closeFrom(0, byFiberEnd)
	t.pushEntry(to, Reached, byFiberEnd)
	return true
}

func (t *thread) landBySP(from, to *Block) bool {
	e, ss := t.e, t.stacks
	sp := e.sp
	top := t.stack.Top()
	returnsHere := func(f Frame) bool { return f.ReturnTo == to.Address && f.CallerSP == sp }
	likely := ss.bySP[sp]
	if likely != nil && slices.ContainsFunc(likely.innermostFrames(), returnsHere) {
		ss.park(t)
		ss.resume(likely).returnTo(to)
		return true
	}
	// Where the stack pointer is known to have been replaced, stacks may be very close together.
	wasReplaced := t.evidence() == ByReplacement
	isNearTop := isNear(e.callerSP(), top.CallerSP) && !wasReplaced
	switch {
	case to.Address == top.ReturnTo && isNearTop && sp <= top.CallerSP:
		// A helper that saves registers for its caller returns with them pushed. A higher stack
		// pointer means an outer frame, whose landing pad follows a call that never returns.
		t.closeFrom(t.stack.CallStart(), byReturn)
		t.arrive(to)
		return true
	case to.Entry && !to.Cold:
		if isNearTop || top.CallerSP == 0 && isNear(sp, e.lastSP) {
			return false
		}
		if t.beginsStack(from, to) {
			t.startFiber(to)
			return true
		}
	}
	// A routine that moves its caller to the handlers' stack may find the frames of an earlier handler there.
	movesCaller := wasReplaced && to.Address == top.ReturnTo
	if depth := landingDepth(t.stack, to, sp); depth > 0 && (!movesCaller || t.stack[depth:].returnsTo(to)) {
		t.unwindTo(depth, to)
		return true
	}
	if f, depth := ss.findParked(likely, to); f != nil && (!movesCaller || f.frames()[depth:].returnsTo(to)) {
		ss.park(t)
		ss.resume(f).unwindTo(depth, to)
		return true
	}
	return !isNearTop && t.landOutsideFrames(from, to)
}

// landOutsideFrames is for a branch that fits no frame of any stack. It reports whether it has followed that.
func (t *thread) landOutsideFrames(from, to *Block) bool {
	e, top := t.e, t.stack.Top()
	sp := e.sp
	movesCaller := t.evidence() == ByReplacement && to.Address == top.ReturnTo
	staysInFrame := from.Ending == isa.Jump && isNear(sp, e.lastSP) && top.CallerSP-sp <= largeFrame
	leavesSubroutine := to.ID == top.function && isNear(sp, top.CallerSP)
	switch {
	case movesCaller || leavesSubroutine || staysInFrame || top.CallerSP == 0:
		return false
	case t.beginsStack(from, to):
		t.startFiber(to)
	case sp < top.CallerSP:
		return false
	default:
		t.closeBelow(sp)
		t.arrive(to)
	}
	return true
}

// callReturningAt returns the index of the open call that returns to a block with the stack pointer as it is, or -1.
func (t *thread) callReturningAt(to *Block) int {
	i := len(t.stack) - 1
	for i >= 0 && (t.stack[i].ReturnTo != to.Address || t.stack[i].CallerSP != t.e.sp) {
		i--
	}
	return i
}

// returnAt ends the call that callReturningAt has found, and all that began after it.
func (t *thread) returnAt(to *Block) {
	call := t.callReturningAt(to)
	t.popTo(call-int(t.stack[call].tails), exitOrUnwind(call >= t.stack.CallStart()), byReturn)
	t.arrive(to)
}

// unwind goes on at a block, in the frame that the stack pointer lies in if there is one.
func (t *thread) unwind(to *Block) {
	if depth := landingDepth(t.stack, to, t.e.sp); depth > 0 {
		t.unwindTo(depth, to)
	} else {
		t.land(to)
	}
}

func (t *thread) startFiber(at *Block) {
	t.stacks.park(t)
	t.stacks.start(t.e.sp, at)
}

// findParked tries the likely stack, and then the others.
func (ss *stacks) findParked(likely *fiber, to *Block) (*fiber, int) {
	if likely != nil {
		if depth := landingDepth(likely.frames(), to, ss.e.sp); depth > 0 {
			return likely, depth
		}
	}
	for f := range ss.parked {
		if depth := landingDepth(f.frames(), to, ss.e.sp); depth > 0 {
			return f, depth
		}
	}
	return nil, 0
}

// landingDepth returns how many frames are left when code goes on at a block with a stack pointer, or 0 if that is
// not on this stack. A frame reaches from its caller's stack pointer down to the one that it made its own call with.
func landingDepth(frames Frames, to *Block, sp uint64) int {
	floor := isa.NoAddress
	if len(frames) > 0 && to.Sized {
		floor = frames.Top().CallerSP - 4*smallFrame
	}
	exact := 0
	for i := len(frames) - 1; i >= 0; i-- {
		f := &frames[i]
		if f.Role == Barrier {
			floor = f.CallerSP - smallFrame
			continue
		}
		if f.function == to.ID && (floor == sp || floor < sp && sp < f.CallerSP) {
			return i + 1
		}
		// The innermost frame has made no call, so its floor is only a guess.
		if floor == sp && exact == 0 && i < len(frames)-1 {
			exact = i + 1
		}
		if f.tails == 0 {
			floor = f.CallerSP
		}
	}
	return exact
}

func (t *thread) unwindTo(depth int, to *Block) {
	t.popTo(depth, exitOrUnwind(depth >= t.stack.CallStart()), byStackPointer)
	if to.Cold && to.ID != t.stack.Top().function {
		t.tailCall(to)
	}
	t.arrive(to)
}
