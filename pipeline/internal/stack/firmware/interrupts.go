package firmware

import (
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
)

// This file decides where an interrupt begins and ends.

// gatewayBytes is the size of TrustZone's instruction sg, which QEMU runs without showing it.
const gatewayBytes = 4

// isEntry reports whether a block begins a handler, as the last one cannot have led to it.
func (g *guest) isEntry(s *stack.Step) bool {
	from, to := s.From, s.To
	isVector := g.vectors.known[to.Address]
	// A Thumb branch may have its condition in an earlier block.
	hasThumb := g.isCortexM || g.set == isa.ARM
	mayFallThrough := to.Address == from.Next || to.Address == from.End() && hasThumb && !isVector
	switch {
	case from.IsCut:
		return !from.Holds(to.Address) && to.Address != from.End()
	case to.Address == from.Target || mayFallThrough || g.hasPassedGateway(from, to):
		return false
	case from.Ending == isa.FallThrough || from.Target != isa.NoAddress:
		return true
	case g.isCortexM && s.SP != 0 && from.Stack.Known && (isVector || to.Entry):
		return s.SP != s.LastSP+uint64(from.Stack.Change)
	case from.Ending == isa.Return && to.Address == s.Frames.Top().ReturnTo:
		return false
	case isVector || g.vectors.isBeside(to):
		return true
	}
	return from.Ending == isa.Return && g.isStrayReturnAnEntry(s)
}

func (g *guest) hasPassedGateway(from, to *stack.Block) bool {
	return g.isCortexM && from.Target != isa.NoAddress && to.Address == from.Target+gatewayBytes &&
		!to.Entry && !g.vectors.known[to.Address]
}

// isStrayReturnAnEntry tells a new vector from a long jump and from a task switch.
func (g *guest) isStrayReturnAnEntry(s *stack.Step) bool {
	top := s.Frames.Top()
	switch {
	case top.ReturnTo == isa.NoAddress || top.Block.Stub || isInsideFunction(s.To) || s.FollowsCall():
		return false
	case g.set == isa.AArch64 && s.To.Address%aarch64VectorBytes != 0:
		return false
	case s.SP != 0:
		return !s.SPReplaced || s.FitsTailCall() || g.isCortexM && g.hasStacked(s, top.CallerSP)
	}
	// Without a stack pointer, this may be the start of a task.
	return !s.From.Stack.Replaces || !s.To.Entry
}

func isInsideFunction(b *stack.Block) bool { return b.Sized && !b.Entry }

// hasStacked reports whether Cortex-M's stack pointer is that of a handler, which has interrupted code with another.
func (g *guest) hasStacked(s *stack.Step, interrupted uint64) bool {
	const alignment, withoutFPU, withFPU = 4, 32, 104
	frame := (interrupted - s.SP) &^ alignment
	return frame == withoutFPU || frame == withFPU || s.SP == g.cores[s.CPU].handlerSP
}

func (g *guest) enterHandler(s *stack.Step, isOutermost bool) stack.Verdict {
	c := g.cores[s.CPU]
	g.vectors.add(s.To)
	if isOutermost {
		c.handlerSP = s.SP
	}
	return stack.Verdict{Entry: stack.AsHandler, Role: stack.Interruption, Rule: byInterrupt}
}

// leavesHandler reports whether a block has returned from an exception.
func (g *guest) leavesHandler(s *stack.Step) bool {
	from, to := s.From, s.To
	if !g.isCortexM {
		return from.Ending == isa.ExceptionReturn && to.Address != from.Next
	}
	// Cortex-M returns by loading a special value into pc, and no block runs there.
	role := s.Frames[s.Frames.CallStart()].Role
	isHandlersOwn := role == stack.Interruption || role == stack.Waiting && s.Frames.InnermostBarrier() >= 0
	if !isHandlersOwn || to.Address == from.Next || from.IsCut {
		return false
	}
	isVector := s.IsTrap || g.vectors.known[to.Address]
	switch {
	case from.Ending == isa.Return || from.Ending == isa.StackSwitch:
		if s.Frames.Top().Block.Stub && to.Entry && !isVector && s.FitsTailCall() {
			return false
		}
		return !from.Conditional || !isVector || s.SP != 0 && !isNested(s)
	case from.Ending != isa.Jump:
		return false
	case g.vectors.exits[from.End()]:
		return true
	}
	staysInHandler := to.ID == from.ID || to.Entry && s.FitsTailCall() || isVector
	if !staysInHandler {
		g.vectors.exits[from.End()] = true
	}
	return !staysInHandler
}

// isNested reports whether the processor has stacked registers below those of a handler's last block.
func isNested(s *stack.Step) bool {
	const largestExceptionFrame = 256
	return s.SP < s.Frames.Top().CallerSP && s.LastSP+uint64(s.From.Stack.Lowest)-s.SP <= largestExceptionFrame
}

// afterHandler tells another handler that follows at once from code that goes on.
func (g *guest) afterHandler(s *stack.Step) stack.Verdict {
	barrier := s.Frames.InnermostBarrier()
	switch {
	case barrier >= 0 && g.isChained(s, s.Frames[barrier].Block):
		v := g.enterHandler(s, s.Frames[:barrier].InnermostBarrier() < 0)
		v.LeavesHandler = true
		v.ClosingRule = stack.ByInterruptReturn
		// If it begins on a parked task's stack, that task was resumed.
		if !g.isCortexM {
			v.Stack = stack.InterruptedStack
		}
		return v
	case barrier >= 0:
		return stack.Verdict{Entry: stack.FromException}
	}
	// The instruction is used to change privilege, or to start a task.
	if (s.IsTrap || g.vectors.known[s.To.Address] || g.vectors.isBeside(s.To)) && !s.IsAwaited() {
		v := g.enterHandler(s, true)
		v.DropsBranch = true
		return v
	}
	return stack.Verdict{Entry: stack.FromException}
}

// isChained reports whether the block after a handler begins another. held is the one that the first has interrupted.
func (g *guest) isChained(s *stack.Step, held *stack.Block) bool {
	isVector := g.vectors.known[s.To.Address]
	switch {
	case s.IsTrap, g.isCortexM && s.SP != 0 && s.FitsTailCall():
		return true
	case !g.isCortexM && isVector:
		return true
	case !g.isCortexM:
		return (g.vectors.isBeside(s.To) || !isInsideFunction(s.To) && s.StaysOnStack()) && !s.IsAwaited()
	// Its handlers are ordinary functions, so the interrupted code may have been about to call this one.
	case s.SP != 0:
		return isVector && !s.IsAwaited()
	}
	return isVector && s.To.Address != held.Target
}

// branchTarget returns where the pending branch had led when an interrupt came, if it is to be completed first.
func (g *guest) branchTarget(s *stack.Step) (address uint64, isKnown bool) {
	from := s.From
	returns := from.Ending == isa.Return
	returnTo := s.Frames.Top().ReturnTo
	switch {
	case !g.completesBranches || from.Ending == isa.FallThrough || from.Ending == isa.ExceptionReturn:
		return 0, false
	case returns && s.GuessesTasks:
		return 0, false
	case returns && !from.Conditional && !s.SPReplaced && returnTo != isa.NoAddress:
		return returnTo, true
	case from.Target != isa.NoAddress && !from.Conditional:
		return from.Target, true
	case s.Resume == isa.NoAddress:
		return 0, false
	}
	// Some traces leave out an instruction that traps, and its handler returns to the one after it.
	for _, skipped := range []uint64{0, 4, 2} {
		address = s.Resume - skipped
		if from.CanReach(address) && (from.Ending != isa.Call || g.mayBeCalled(from, address)) {
			return address, !returns || address == returnTo || address == from.End()
		}
	}
	return 0, false
}

// mayBeCalled is false of the middle of a function, which is where a handler returns to when it switches tasks.
func (g *guest) mayBeCalled(from *stack.Block, address uint64) bool {
	at := g.names.Locate(g.space, address)
	return address == from.End() || at.IsEntry() || !at.Sized
}
