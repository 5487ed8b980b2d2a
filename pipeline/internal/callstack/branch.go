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

// follow applies the branch by which a thread left a block and came to a site.
func (b *builder) follow(t *thread, from *block, to *site) {
	ending := from.Ending
	if len(t.stack) == 0 {
		ending = isa.FallThrough
	}
	// A branch to the very next address was not taken, unless a function starts there.
	if to.address == from.End() && (!to.entry || ending >= isa.Return) {
		ending = isa.FallThrough
	}
	switch ending {
	case isa.FallThrough:
		b.arrive(t, to)
	case isa.Call:
		// Within one function, BL is a far jump, or enters a local subroutine.
		if to.entry || !to.Sized || to.ID != from.function {
			b.push(t, frame{site: to, returnTo: from.Link(), role: called})
		}
	case isa.Branch, isa.Jump:
		b.jump(t, to, ending == isa.Jump)
	case isa.Return, isa.StackSwitch:
		b.returnTo(t, to)
	case isa.ExceptionReturn:
		if from.site.Stub { // a vector's stub only changes mode on its way to the handler
			b.jump(t, to, false)
		} else {
			b.returnFromException(t, to)
		}
	}
}

func (b *builder) jump(t *thread, to *site, mayReturn bool) {
	top := t.top()
	moved := top.function != to.ID
	switch {
	case !to.entry && to.address == top.returnTo && (mayReturn || moved):
		b.returnTo(t, to)
	case !moved:
	case top.site.Stub:
		b.replaceTop(t, to)
	case to.entry || to.Name == "":
		b.tailCall(t, to)
	case !b.unwindInto(t, to):
		b.replaceTop(t, to)
	}
}

func (b *builder) tailCall(t *thread, to *site) {
	if t.top().tails >= longTailChain {
		// Going back to the caller's first frame in the chain keeps every call's caller.
		caller := t.callStart()
		for t.stack[caller].function != t.top().function {
			caller++
		}
		b.popTo(t, caller+1, event.Exit)
	}
	if top := t.top(); top.tails < longestTailChain {
		b.push(t, frame{site: to, returnTo: top.returnTo, tails: top.tails + 1})
	} else {
		b.replaceTop(t, to)
	}
}

func (b *builder) returnTo(t *thread, to *site) {
	innermost := t.callStart()
	for i := innermost; i >= 0 && (t.stack[i].role != barrier || !to.kernel); i-- {
		if f := &t.stack[i]; f.returnTo == to.address {
			b.leave(t, i-int(f.tails))
			b.arrive(t, to)
			return
		}
	}
	b.returnElsewhere(t, to)
}

// leave pops to a depth: by an ordinary exit if only the innermost call ends.
func (b *builder) leave(t *thread, depth int) {
	if depth >= t.callStart() {
		b.popTo(t, depth, event.Exit)
	} else {
		b.popTo(t, depth, event.Unwind)
	}
}

// returnElsewhere handles a return to an address that no frame remembers.
func (b *builder) returnElsewhere(t *thread, to *site) {
	start := t.callStart()
	endsHandler := t.stack[start].role == handler
	switch {
	case t.top().site.Stub:
		b.replaceTop(t, to)
	case !to.entry && (!endsHandler || to.Sized) && b.unwindInto(t, to):
	case endsHandler:
		b.popTo(t, start, event.Exit)
		b.push(t, frame{site: to, role: trampoline})
	case to.kernel:
		b.popTo(t, t.kernelStart(), event.Exit)
		b.push(t, frame{site: to})
	case to.entry && to.ID != t.top().function:
		b.tailCall(t, to)
	case !to.entry:
		// The caller began before tracing did.
		b.popTo(t, start+1, event.Exit)
		b.replaceTop(t, to)
	}
}

// unwindInto pops to the frame whose function holds to, if there is one, as
// after longjmp or a C++ exception.
func (b *builder) unwindInto(t *thread, to *site) bool {
	found := -1
	for i := len(t.stack) - 1; i >= 0 && (t.stack[i].role != barrier || !to.kernel); i-- {
		f := &t.stack[i]
		if f.function != to.ID {
			continue
		}
		if to.Name != "" {
			found = i
			break
		}
		// Without symbols, the best guess is the caller entered closest below the target.
		if i < len(t.stack)-1 && f.site.Offset <= to.Offset && (found < 0 || f.site.Offset > t.stack[found].site.Offset) {
			found = i
		}
	}
	if found >= 0 {
		b.leave(t, found+1)
	}
	return found >= 0
}
