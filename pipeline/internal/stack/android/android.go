// Package android is the guest for the Android emulator's whole system: what 32-bit ARM Linux means by an exception,
// a signal and a context switch.
package android

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/symbolize"
)

var (
	byException       = event.NewRule("exception")
	byExceptionReturn = event.NewRule("return from an exception")
	byExec            = event.NewRule("exec")
)

// New returns the guest of a stream.
func New(_ *execution.Start, names *symbolize.Namer, _ *event.Table) (stack.Guest, stack.Traits) {
	return guest{names}, stack.Traits{Evidence: stack.ByWord}
}

type guest struct{ names *symbolize.Namer }

func (g guest) Locate(space *stack.Space, b *execution.Block) stack.Place {
	const kernelBase = 0xbf000000 // with its modules
	// While booting, code that no mapping holds is the decompressor or the early kernel.
	isBooting := space.Number == 1 && space.Len() == 0
	var at event.Location
	switch {
	case b.Address >= kernelBase && !isa.IsInVectorPage(b.Address):
		at = g.names.LocateIn(event.Kernel, event.KernelFile, b.Address)
	case b.Address < kernelBase && isBooting:
		at = g.names.LocateIn(event.Kernel, "[boot]", b.Address)
	default:
		at = g.names.LocateInProcess(&space.Space, b.Address)
	}
	return stack.Place{Location: at, IsWatched: b.Ending == isa.ExceptionReturn || maySwitchStacks(at, b.Ending)}
}

func maySwitchStacks(at event.Location, ending isa.Ending) bool {
	return at.Kind == event.Kernel && (ending == isa.StackSwitch || ending == isa.Return && at.Name == "__switch_to")
}

func (guest) Hear(*execution.Note) {}

func (guest) Finish() {}

func (guest) Judge(s *stack.Step) stack.Verdict {
	if s.IsTrap {
		return takeException(s)
	}
	if verdict, switches := judgeSwitch(s); switches {
		return verdict
	}
	// A vector's stub only changes mode on its way to the handler.
	if s.From.Ending != isa.ExceptionReturn || !s.IsTaken() || s.From.Stub {
		return stack.Verdict{}
	}
	if s.To.Kernel {
		return returnToKernel(s.Frames)
	}
	if kernelFrames := len(s.Frames) - userDepth(s.Frames); kernelFrames > 0 {
		return stack.Verdict{Closes: kernelFrames, ClosingRule: byExceptionReturn, Entry: stack.AskAgain}
	}
	return returnToUser(s)
}

func takeException(s *stack.Step) stack.Verdict {
	const prefetchAbort, interrupt, fastInterrupt = isa.VectorPage + 0x0c, isa.VectorPage + 0x18, isa.VectorPage + 0x1c
	v := stack.Verdict{Entry: stack.AsHandler, Role: stack.Reached, Rule: byException, AwaitsResume: true}
	// These come between two instructions, so the last block's branch is already taken.
	if vector := s.To.Address; vector == prefetchAbort || vector == interrupt || vector == fastInterrupt {
		v.Entry = stack.AsHandlerAfterBranch
		v.Via = s.Resume
	}
	return v
}

// judgeSwitch finds the step at which the kernel changes stacks, which is some blocks after it has announced that.
func judgeSwitch(s *stack.Step) (verdict stack.Verdict, switches bool) {
	from, to := s.From, s.To
	switchesStack := to.Address != from.End() && maySwitchStacks(from.Location, from.Ending)
	switch {
	case s.IsAgain:
	case s.IsSwitching && (switchesStack || from.Ending == isa.ExceptionReturn && !to.Kernel):
		return stack.Verdict{Stack: stack.AnnouncedStack, CarriesBranch: true, Entry: stack.AskAgain}, true
	case s.IsSwitching && (!to.Kernel || !from.Kernel):
		return stack.Verdict{Stack: stack.AnnouncedStack, Entry: stack.AskAgain}, true
	case switchesStack:
		// Early in a boot switches have no record, so whose stack this is cannot be known.
		closes := len(s.Frames) - userDepth(s.Frames)
		return stack.Verdict{Closes: closes, ClosingRule: stack.ByUnknownStack, DropsBranch: true}, true
	}
	return verdict, false
}

// userDepth returns how many frames are left without the kernel's, and without all barriers but that above user code.
func userDepth(frames stack.Frames) int {
	depth := len(frames)
	for depth > 0 && (frames[depth-1].Role == stack.Barrier || frames[depth-1].Block.Kernel) {
		depth--
	}
	if depth > 0 && depth < len(frames) && frames[depth].Role == stack.Barrier {
		depth++
	}
	return depth
}

// returnToKernel does not ask for the barrier's address, as a fault's fix-up code is elsewhere.
func returnToKernel(frames stack.Frames) stack.Verdict {
	depth := frames.KernelStart()
	if depth > 1 && frames[depth-2].Role != stack.Barrier && frames[depth-2].Block.Kernel {
		depth--
	}
	return stack.Verdict{Closes: len(frames) - depth, ClosingRule: byExceptionReturn, Entry: stack.InPlace}
}

// returnToUser finds a barrier on top of the stack if the thread was seen to leave user mode.
func returnToUser(s *stack.Step) stack.Verdict {
	frames, to := s.Frames, s.To
	if frames.Top().Role != stack.Barrier {
		return stack.Verdict{Entry: stack.InPlace}
	}
	resume := frames.Top().ReturnTo
	// A sigreturn whose signal was not seen leaves a barrier that resumes in the trampoline.
	afterSignalReturn := resume > isa.VectorPage && resume < isa.HelperPage
	switch {
	case s.HasExecuted && to.Address != resume:
		return stack.Verdict{EndsStack: true, ClosingRule: byExec, Entry: stack.InPlace}
	case resumes(resume, to):
		return stack.Verdict{Closes: 1, ClosingRule: byExceptionReturn, Entry: stack.InPlace}
	case len(frames) > 2 && frames[len(frames)-2].Role == stack.Trampoline:
		// That system call was sigreturn, so the signal's own barrier decides.
		return stack.Verdict{Closes: 2, ClosingRule: stack.BySignalReturn, Entry: stack.AskAgain}
	case to.Entry || !to.Sized && !afterSignalReturn:
		return stack.Verdict{Entry: stack.AsFrame, Role: stack.Handler, Rule: stack.BySignal}
	}
	// A handler has changed the saved registers, or began before tracing did.
	return stack.Verdict{Closes: 1, ClosingRule: byExceptionReturn, Entry: stack.ByUnwinding}
}

// resumes reports whether going on at a block continues code that was to resume at
// an address. The kernel steps back to restart a system call or an atomic
// helper, and forward over an instruction that it has emulated.
func resumes(address uint64, to *stack.Block) bool {
	const instruction = 4
	isHelper := func(at uint64) bool { return at >= isa.HelperPage && isa.IsInVectorPage(at) }
	if to.Address == address || isHelper(address) && isHelper(to.Address) {
		return true
	}
	isNear := to.Address+instruction >= address && to.Address <= address+instruction
	return isNear && (!to.Entry || to.Address < address)
}
