package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// A state machine written with tail calls must not grow the stack for ever.
const (
	longTailChain    = 64
	longestTailChain = 256
)

// follow applies the branch by which the thread left a block and came to another. If the stack pointer may show
// that to be on another stack, it asks that first.
func (t *thread) follow(from, to *Block, heedsSP bool) {
	ending := from.Ending
	// A routine that switches stacks may return to the one that follows it in memory.
	hasSwitched := heedsSP && t.evidence() == ByReplacement
	if len(t.stack) == 0 || from.fallsThroughTo(to) && !hasSwitched {
		ending = isa.FallThrough
	}
	if ending == isa.Jump {
		if from.Binds {
			t.enterResolver(to)
			return
		}
		if from.Import != "" {
			t.jumpThroughSlot(from, to)
		}
	}
	if heedsSP && ending != isa.FallThrough && t.followBySP(from, to) {
		return
	}
	switch ending {
	case isa.FallThrough:
		t.arrive(to)
	case isa.Call:
		if !to.named {
			t.e.ask(from.Import, to)
		}
		if !from.callsWithinFunction(to) {
			t.push(to, from.Link(), t.e.callerSP(), 0, Called, byCall)
			to.notePlainCallee()
		}
	case isa.Branch, isa.Jump:
		t.jump(from, to)
	case isa.Return, isa.StackSwitch:
		t.returnTo(to)
	case isa.ExceptionReturn:
		// The guest has let it pass, as when a vector's stub only changes mode on its way to the handler.
		t.jump(from, to)
	}
}

// fallsThroughTo reports whether the block's branch was not taken. That is so if the very next address follows,
// unless a function starts there that the block may have called or jumped to.
func (b *Block) fallsThroughTo(to *Block) bool {
	return to.Address == b.End() && (!to.Entry || b.Ending >= isa.Return)
}

// callsWithinFunction is true of a far jump by BL, of a local subroutine, and of the call by which a retpoline steps
// over its trap. Bounds without a symbol may hold several functions, as those of a PLT do. So may a symbol with no size.
func (b *Block) callsWithinFunction(to *Block) bool {
	const longestTrap = 16
	isRetpoline := b.set == isa.X86 && to.Address == b.Target && to.Address-b.End() <= longestTrap
	return to.Function == b.Function && !to.Entry && to.Name != "" && (to.Sized || isRetpoline)
}

// jumpsThroughPointer is false of a jump to an import, whose target never changes.
func (b *Block) jumpsThroughPointer() bool {
	return b.Ending == isa.Jump && b.Target == isa.NoAddress && b.Import == ""
}

func (t *thread) jump(from, to *Block) {
	mayReturn := from.Ending == isa.Jump
	top := t.stack.Top()
	moved := top.function != to.ID
	frameIsGone := t.e.sp >= top.CallerSP
	// In a recursion, a function's cold part may rejoin it at the very address that it returns to.
	leavesFunction := moved && !top.Block.Cold
	switch {
	case !to.Entry && to.Address == top.ReturnTo && (mayReturn && frameIsGone || leavesFunction):
		t.returnTo(to)
	case !moved:
	case top.Block.Stub:
		t.leaveStub(to)
	case to.Entry && !to.Cold && from.jumpsThroughPointer():
		t.dispatch(to)
	case to.Entry || !to.IsSingle() || to.Cold:
		t.tailCall(to)
	case to.Name == "":
		// With no symbol to mark it, this may be a cold part or a stub.
		if !t.unwindInto(to) {
			t.tailCall(to)
		}
	default:
		if !t.unwindInto(to) {
			t.replaceTop(to, byJumpAside)
		}
	}
}

func (t *thread) tailCall(to *Block) {
	to.notePlainCallee()
	if t.stack.Top().tails >= longTailChain {
		// Going back to the caller's first frame in the chain keeps every call's caller.
		caller := t.stack.CallStart()
		for t.stack[caller].function != t.stack.Top().function {
			caller++
		}
		t.closeFrom(caller+1, byLongChain)
	}
	if top := t.stack.Top(); top.tails < longestTailChain {
		t.push(to, top.ReturnTo, top.CallerSP, top.tails+1, Reached, byTailCall)
	} else {
		t.replaceTop(to, byLongChain)
	}
}

// isOutOfReach reports whether a frame lies behind a barrier that a branch to a block cannot pass.
// Only user code can jump out of a handler.
func (f *Frame) isOutOfReach(to *Block) bool { return f.Role == Barrier && to.Kernel }

func (t *thread) returnTo(to *Block) {
	innermost := t.stack.CallStart()
	for i := innermost; i >= 0 && !t.stack[i].isOutOfReach(to); i-- {
		// In a recursion many frames have one return address, and only the stack pointer tells them apart.
		f := &t.stack[i]
		if f.ReturnTo == to.Address && (f.CallerSP == 0 || f.CallerSP >= t.e.sp || t.evidence() != ByBranch) {
			t.popTo(i-int(f.tails), exitOrUnwind(i == innermost), byReturn)
			t.arrive(to)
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
func (t *thread) strayReturn(to *Block) {
	if t.stack.Top().Block.Stub {
		t.leaveStub(to)
		return
	}
	if start := t.stack.CallStart(); t.stack[start].Role == Handler || to.Kernel {
		t.returnPastFrames(start, to)
		return
	}
	if to.Entry {
		if to.ID != t.stack.Top().function {
			t.tailCall(to)
		}
		return
	}
	if !t.unwindInto(to) {
		if t.stack.CallStart() == 0 {
			t.noteUnseenCaller(to)
		}
		t.closeFrom(t.stack.CallStart()+1, byUnseenCaller)
		t.replaceTop(to, byUnseenCaller)
	}
}

// returnPastFrames follows the return of a signal handler to its trampoline, and a stray return in a kernel.
func (t *thread) returnPastFrames(call int, to *Block) {
	endsHandler := t.stack[call].Role == Handler
	mayBeLongJump := !to.Entry && (!endsHandler || to.Sized)
	switch {
	case mayBeLongJump && t.unwindInto(to):
	case endsHandler:
		t.closeFrom(call, BySignalReturn)
		t.pushEntry(to, Trampoline, BySignalReturn)
	default:
		t.closeFrom(t.stack.KernelStart(), ByUnknownStack)
		t.pushEntry(to, Reached, ByUnknownStack)
	}
}

// unwindInto pops to the frame of the function that holds a block, as after longjmp or
// a C++ exception. It reports whether there is such a frame.
func (t *thread) unwindInto(to *Block) bool {
	found := -1
	for i := len(t.stack) - 1; i >= 0 && !t.stack[i].isOutOfReach(to); i-- {
		f := &t.stack[i]
		hasReturned := f.CallerSP != 0 && f.CallerSP <= t.e.sp && i < t.stack.CallStart()
		if f.function != to.ID || hasReturned {
			continue
		}
		if to.IsSingle() {
			found = i
			break
		}
		// Without symbols, the best guess is the caller entered closest below the target.
		isCandidate := i < len(t.stack)-1 && f.Block.Offset <= to.Offset
		if isCandidate && (found < 0 || f.Block.Offset > t.stack[found].Block.Offset) {
			found = i
		}
	}
	if found >= 0 {
		t.popTo(found+1, exitOrUnwind(found+1 >= t.stack.CallStart()), byJumpOut)
	}
	return found >= 0
}

// land goes on at a block that no branch led to: in a frame of its function if there is one.
func (t *thread) land(at *Block) {
	if !t.unwindInto(at) {
		t.arrive(at)
	}
}
