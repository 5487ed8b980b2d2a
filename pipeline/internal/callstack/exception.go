package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
)

// interrupt suspends a thread's code, which is to go on at resume, and enters
// what handles that: an exception vector, or a signal handler.
func (b *builder) interrupt(t *thread, resume uint64, by *site, as role) {
	b.push(t, frame{returnTo: resume, role: barrier})
	b.push(t, frame{site: by, role: as})
}

// kernelStart returns the index of the outermost frame of the innermost stay in the kernel.
func (t *thread) kernelStart() int {
	i := len(t.stack)
	for i > 0 && t.stack[i-1].role != barrier && t.stack[i-1].site.kernel {
		i--
	}
	return i
}

// userEnd returns the index after the last user-mode frame.
func (t *thread) userEnd() int {
	i := len(t.stack)
	for i > 0 && (t.stack[i-1].role == barrier || t.stack[i-1].site.kernel) {
		i--
	}
	return i
}

// forgetKernel drops all kernel frames, and all barriers but the one above user code.
func (b *builder) forgetKernel(t *thread) {
	depth := t.userEnd()
	if depth > 0 && depth < len(t.stack) && t.stack[depth].role == barrier {
		depth++
	}
	b.popTo(t, depth, event.Exit)
}

func (b *builder) returnFromException(t *thread, to *site) {
	if to.kernel {
		b.popTo(t, t.kernelStart(), event.Exit)
		// The address may differ from the barrier's: a fault's fix-up code is elsewhere.
		if n := len(t.stack); n > 1 && t.stack[n-2].role != barrier && t.stack[n-2].site.kernel {
			b.popTo(t, n-1, event.Exit)
		}
		b.arrive(t, to)
		return
	}
	b.forgetKernel(t)
	b.returnToUser(t, to)
}

// returnToUser goes on at to, with a barrier on top of the stack if the thread
// was seen to leave user mode.
func (b *builder) returnToUser(t *thread, to *site) {
	newProgram := t.newProgram
	t.newProgram = false
	if len(t.stack) == 0 || t.top().role != barrier {
		b.arrive(t, to)
		return
	}
	n := len(t.stack)
	switch {
	case newProgram && to.address != t.top().returnTo:
		b.end(t)
		b.arrive(t, to)
	case resumes(t.top().returnTo, to):
		b.popTo(t, n-1, event.Exit)
		b.arrive(t, to)
	case n > 2 && t.stack[n-2].role == trampoline:
		// That system call was sigreturn, so the signal's own barrier decides.
		b.popTo(t, n-2, event.Exit)
		b.returnToUser(t, to)
	case to.entry || !to.Sized && !t.afterSignalReturn():
		b.push(t, frame{site: to, role: handler})
	default:
		// A handler has changed the saved registers, or began before tracing did.
		b.popTo(t, n-1, event.Exit)
		if len(t.stack) == 0 || !b.unwindInto(t, to) {
			b.arrive(t, to)
		}
	}
}

// afterSignalReturn reports whether the barrier on top is that of a sigreturn
// whose signal was not seen.
func (t *thread) afterSignalReturn() bool {
	resume := t.top().returnTo
	return resume > naming.VectorPage && resume < naming.HelperPageStart
}

// resumes reports whether going on at to continues code that was to resume at
// an address. The kernel steps back to restart a system call or an atomic
// helper, and forward over an instruction that it has emulated.
func resumes(address uint64, to *site) bool {
	const instruction = 4
	if to.address == address || address >= naming.HelperPageStart && to.address>>8 == address>>8 && address>>32 == 0 {
		return true
	}
	return to.address+instruction >= address && to.address <= address+instruction && (!to.entry || to.address < address)
}
