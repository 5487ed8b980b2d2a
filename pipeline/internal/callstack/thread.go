package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// Thread is a stack with a clock. Its native frames follow the instructions, and its Java
// frames follow the VM's records. The two are kept apart, and merged into the stack that is shown.
type Thread struct {
	ID event.ThreadID
	// Pending is the last block that it ran. The block's branch is followed once the next address is known.
	Pending BlockID

	m   *Machine
	ran uint64 // time run in earlier turns
	// leftAt is when its last turn ended. It may next run on a processor whose clock is behind that.
	leftAt uint64
	stack  []Frame
	shown  []event.MethodID
	inCode bool // its last run had positions
	javaStack

	fibers *Fibers // nil if its source has no stack pointer
	fiber  *fiber
	reused bool // it has held another stack before
}

// Frame is a native call, or a barrier.
type Frame struct {
	Site *Site // where it was entered; nil for a barrier
	// ReturnTo is isa.NoAddress if unknown. For a barrier it is where the interrupted code resumes.
	ReturnTo uint64
	// callerSP is the stack pointer that its return restores, or 0. A barrier has that of the interrupted block.
	callerSP uint64
	held     BlockID // of a barrier, the block whose branch was pending
	function uint32
	shownAt  int32  // its index in the shown stack, or hidden
	tails    uint16 // how many frames below it return when it does
	Role     Role
}

const hidden = -1

// Role says how a frame began.
type Role uint8

// The roles.
const (
	Reached      Role = iota // by a jump or a return
	Called                   // by a call instruction
	Barrier                  // it lies between interrupted code and its handler
	Handler                  // the first frame of a handler that ends with an ordinary return
	Trampoline               // what such a handler returns to
	Interruption             // the first frame of an interrupt, which is marked as that and lasts as long
)

// Frames returns the native stack, the outermost frame first. The caller must not change it.
func (t *Thread) Frames() []Frame { return t.stack }

// Shown returns the methods of the open calls, the outermost first. The caller must not change them.
func (t *Thread) Shown() []event.MethodID { return t.shown }

// InnermostBarrier returns its index, or -1 if the thread is in no handler.
func (t *Thread) InnermostBarrier() int {
	i := len(t.stack) - 1
	for i >= 0 && t.stack[i].Role != Barrier {
		i--
	}
	return i
}

// Interrupted returns the block that a barrier has interrupted, and the stack pointer as that began.
func (f *Frame) Interrupted() (block BlockID, sp uint64) { return f.held, f.callerSP }

// CallerSP returns the stack pointer that a frame's return restores, or 0 if that is not known.
func (f *Frame) CallerSP() uint64 { return f.callerSP }

// Depth returns the number of native frames, barriers included.
func (t *Thread) Depth() int { return len(t.stack) }

// Top returns the innermost frame of a stack that is not empty.
func (t *Thread) Top() *Frame { return &t.stack[len(t.stack)-1] }

// CallStart returns the index of the frame that the innermost chain of tail calls began with.
func (t *Thread) CallStart() int { return len(t.stack) - 1 - int(t.Top().tails) }

// Push opens a frame with no known return address.
func (t *Thread) Push(at *Site, role Role, rule event.Rule) {
	var callerSP uint64
	if at.Entry || role == Handler || role == Interruption {
		callerSP = t.m.callerSP()
	}
	t.push(at, isa.NoAddress, callerSP, 0, role, rule)
}

// Inherit opens another stack's frames on an empty one.
func (t *Thread) Inherit(frames []Frame, rule event.Rule) {
	for _, f := range frames {
		t.push(f.Site, f.ReturnTo, f.callerSP, f.tails, f.Role, rule)
		t.Top().held = f.held
	}
}

// Borrow puts another stack's frames on this one, without showing them as calls.
func (t *Thread) Borrow(frames []Frame) {
	for _, f := range frames {
		f.shownAt = hidden
		t.stack = append(t.stack, f)
	}
}

// Interrupt suspends the thread's code, which is to go on at resume, and enters a handler.
func (t *Thread) Interrupt(resume uint64, handler *Site, role Role, rule event.Rule) {
	t.push(nil, resume, t.m.LastSP, 0, Barrier, rule)
	t.Top().held = t.Pending
	t.Push(handler, role, rule)
}

// Continue ends the innermost interruption, and goes back to the block that was pending then.
// It reports whether there was one.
func (t *Thread) Continue(rule event.Rule) bool {
	barrier := t.InnermostBarrier()
	if barrier >= 0 {
		t.Pending, t.m.SP = t.stack[barrier].Interrupted()
		t.PopTo(barrier, rule)
	}
	return barrier >= 0
}

// push takes the fields of a frame one by one, which is measurably faster than a Frame.
func (t *Thread) push(at *Site, returnTo, callerSP uint64, tails uint16, role Role, rule event.Rule) {
	if t.entering {
		t.showPendingEntry()
	}
	if len(t.stack) == event.MaxDepth {
		t.m.Fail(event.ErrTooDeep)
	}
	t.stack = append(t.stack, Frame{})
	f := t.Top()
	f.Site = at
	f.ReturnTo = returnTo
	f.callerSP = callerSP
	f.shownAt = hidden
	f.tails = tails
	f.Role = role
	if at == nil {
		return
	}
	f.function = at.ID
	if !t.interpreting || at.Kernel {
		t.show(f, rule)
	}
}

// PopTo takes frames off the native stack until depth are left.
func (t *Thread) PopTo(depth int, rule event.Rule) { t.popTo(depth, event.Exit, rule) }

func (t *Thread) popTo(depth int, action event.Action, rule event.Rule) {
	if len(t.shown) > t.floor {
		t.hide(depth, action, rule)
	}
	t.stack = t.stack[:depth]
	t.base = min(t.base, depth)
	t.entry.callers = min(t.entry.callers, depth)
}

// replaceTop puts a frame at a site in the place of the innermost, with the same way back.
func (t *Thread) replaceTop(to *Site, rule event.Rule) {
	old := *t.Top()
	if old.Role == Interruption {
		t.tailCall(to)
		return
	}
	if old.Role == Called {
		old.Role = Reached
	}
	t.PopTo(len(t.stack)-1, rule)
	t.push(to, old.ReturnTo, old.callerSP, old.tails, old.Role, rule)
}

// Arrive makes sure that the innermost frame is that of the code at a site.
func (t *Thread) Arrive(at *Site) {
	if len(t.stack) == 0 || t.Top().function != at.ID {
		t.arriveElsewhere(at)
	}
}

func (t *Thread) arriveElsewhere(at *Site) {
	if len(t.stack) == 0 || t.Top().Role == Barrier {
		t.Push(at, Reached, byArrival)
	} else {
		t.replaceTop(at, byArrival)
	}
}

// End closes all of the thread's calls.
func (t *Thread) End(rule event.Rule) {
	t.showPendingEntry()
	t.closeTo(0, event.Exit, rule)
	*t = Thread{ID: t.ID, m: t.m, ran: t.ran, leftAt: t.leftAt, fibers: t.fibers, fiber: t.fiber, reused: t.reused}
}
