// Package linux is what a Linux guest means by an exception, a signal and a context switch.
// [System] follows a whole 32-bit ARM system with its kernel, and [Process] one program in user mode.
package linux

import (
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
)

var (
	byException       = event.NewRule("exception")
	byExceptionReturn = event.NewRule("return from an exception")
	bySignal          = event.NewRule("signal handler")
	bySignalReturn    = event.NewRule("return from a signal handler")
	byFork            = event.NewRule("a child begins with its parent's stack")
	byScheduler       = event.NewRule("Go's scheduler takes or leaves the thread")
	byGoroutineExit   = event.NewRule("the goroutine exits")
	byPreemption      = event.NewRule("Go's runtime interrupts the goroutine")
	byExec            = event.NewRule("exec")
	byUnknownStack    = event.NewRule("the kernel goes on with a stack that was not seen")
	// ByThreadExit explains the frames that are open when a thread ends.
	ByThreadExit = event.NewRule("the thread exits")
)

// rules is the [callstack.Guest] of Linux.
type rules struct {
	// execed is set for a thread from an exec until it is back in user mode.
	execed []bool
}

// kernelStart returns the index of the outermost frame of the innermost stay in the kernel.
func kernelStart(frames []callstack.Frame) int {
	i := len(frames)
	for i > 0 && frames[i-1].Role != callstack.Barrier && frames[i-1].Site.Kernel {
		i--
	}
	return i
}

// leaveKernel drops all kernel frames, and all barriers but the one above user code.
func leaveKernel(t *callstack.Thread, rule event.Rule) {
	frames := t.Frames()
	depth := len(frames)
	for depth > 0 && (frames[depth-1].Role == callstack.Barrier || frames[depth-1].Site.Kernel) {
		depth--
	}
	if depth > 0 && depth < len(frames) && frames[depth].Role == callstack.Barrier {
		depth++
	}
	t.PopTo(depth, rule)
}

// StrayReturn follows the return of a signal handler to its trampoline, and a return in the kernel.
func (*rules) StrayReturn(t *callstack.Thread, to *callstack.Site) bool {
	start := t.CallStart()
	endsHandler := t.Frames()[start].Role == callstack.Handler
	if !endsHandler && !to.Kernel {
		return false
	}
	mayBeLongJump := !to.Entry && (!endsHandler || to.Sized)
	if mayBeLongJump && t.UnwindInto(to) {
		return true
	}
	if endsHandler {
		t.PopTo(start, bySignalReturn)
		t.Push(to, callstack.Trampoline, bySignalReturn)
	} else {
		t.PopTo(kernelStart(t.Frames()), byUnknownStack)
		t.Push(to, callstack.Reached, byUnknownStack)
	}
	return true
}

// Resume follows a return from an exception, to the kernel or to user mode.
func (r *rules) Resume(t *callstack.Thread, to *callstack.Site) {
	if !to.Kernel {
		leaveKernel(t, byExceptionReturn)
		r.returnToUser(t, to)
		return
	}
	t.PopTo(kernelStart(t.Frames()), byExceptionReturn)
	// The address may differ from the barrier's, as a fault's fix-up code is elsewhere.
	frames := t.Frames()
	if n := len(frames); n > 1 && frames[n-2].Role != callstack.Barrier && frames[n-2].Site.Kernel {
		t.PopTo(n-1, byExceptionReturn)
	}
	t.Arrive(to)
}

// returnToUser goes on at a site. A barrier is on top of the stack if the thread was seen to leave user mode.
func (r *rules) returnToUser(t *callstack.Thread, to *callstack.Site) {
	execed := *event.At(&r.execed, t.ID)
	r.execed[t.ID] = false
	depth := t.Depth()
	if depth == 0 || t.Top().Role != callstack.Barrier {
		t.Arrive(to)
		return
	}
	resume := t.Top().ReturnTo
	// A sigreturn whose signal was not seen leaves a barrier that resumes in the trampoline.
	afterSignalReturn := resume > vectorPage && resume < helperPage
	switch {
	case execed && to.Address != resume:
		t.End(byExec)
		t.Arrive(to)
	case resumes(resume, to):
		t.PopTo(depth-1, byExceptionReturn)
		t.Arrive(to)
	case depth > 2 && t.Frames()[depth-2].Role == callstack.Trampoline:
		// That system call was sigreturn, so the signal's own barrier decides.
		t.PopTo(depth-2, bySignalReturn)
		r.returnToUser(t, to)
	case to.Entry || !to.Sized && !afterSignalReturn:
		t.Push(to, callstack.Handler, bySignal)
	default:
		// A handler has changed the saved registers, or began before tracing did.
		t.PopTo(depth-1, byExceptionReturn)
		t.Land(to)
	}
}

// resumes reports whether going on at a site continues code that was to resume at
// an address. The kernel steps back to restart a system call or an atomic
// helper, and forward over an instruction that it has emulated.
func resumes(address uint64, to *callstack.Site) bool {
	const instruction = 4
	if to.Address == address || isHelper(address) && isHelper(to.Address) {
		return true
	}
	isNear := to.Address+instruction >= address && to.Address <= address+instruction
	return isNear && (!to.Entry || to.Address < address)
}
