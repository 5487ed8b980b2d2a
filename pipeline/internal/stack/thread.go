package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// thread is a stack with a clock. Its native frames follow the instructions, and its Java
// frames follow the VM's records. The two are kept apart, and merged into the stack that is shown.
type thread struct {
	id event.ThreadID
	// pending is the last block that it ran. The block's branch is followed once the next address is known.
	pending *Block
	kept    *Block // what was pending when it was switched out by no kernel code

	e   *Engine
	ran uint64 // time run in earlier turns
	// leftAt is when its last turn ended. It may next run on a CPU whose clock is behind that.
	leftAt uint64
	core   event.Core // of its latest turn
	stack  Frames
	// firstHandler is the index of the frame above the outermost barrier, or 0 if there is no barrier.
	firstHandler int
	// handlerTime is how much of its time handlers have taken, and handlersSince its clock as the open ones began.
	handlerTime, handlersSince uint64
	start                      threadStart
	openingSteps               int // how many of its first steps are still to be watched
	usesFPU                    bool
	shown                      []event.MethodID
	inCode                     bool // its last run had positions
	hasExecuted                bool // as in [Step]
	javaStack
	meter meter

	stacks *stacks // nil if the stream has declared it
	fiber  *fiber
	reused bool // it has held another stack before
	// These are of a declared one: the frames that it is to begin with, and what its exec has made of it.
	inherited Frames
	successor *successor
}

// Frame is a native call, or a barrier.
type Frame struct {
	// Block is where it was entered. That of a barrier is the one whose branch was pending.
	Block *Block
	// ReturnTo is isa.NoAddress if unknown. For a barrier it is where the interrupted code resumes.
	ReturnTo uint64
	// CallerSP is the stack pointer that its return restores, or 0. A barrier has that of the interrupted block.
	CallerSP uint64

	function     uint32 // 0 for a barrier
	shownAt      int32  // its index in the shown stack, or hidden
	tails        uint16 // how many frames below it return when it does
	spReplaced   bool   // of a barrier, as in [Step]
	isDispatched bool   // it was reached by a tail call through a pointer
	isDiverted   bool   // of a barrier: its handler has ended, and has sent the code elsewhere for now
	Role         Role
}

const hidden = -1

// fill makes a frame new and hidden.
func (f *Frame) fill(to *Block, returnTo, callerSP uint64, tails uint16, role Role) {
	// A composite literal would be built elsewhere and then copied, which takes several times as long.
	f.Block = to
	f.ReturnTo = returnTo
	f.CallerSP = callerSP
	f.function = to.function
	f.shownAt = hidden
	f.tails = tails
	f.Role = role
	f.spReplaced = false
	f.isDispatched = false
	f.isDiverted = false
}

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
	Waiting                  // the rest of a scheduler, which has left the stack that it began on
)

// Frames is a native stack, the outermost frame first.
type Frames []Frame

// Top returns the innermost frame of a stack that is not empty.
func (fs Frames) Top() *Frame { return &fs[len(fs)-1] }

// CallStart returns the index of the frame that the innermost chain of tail calls began with.
func (fs Frames) CallStart() int { return len(fs) - 1 - int(fs.Top().tails) }

// returnsTo reports whether the outermost of some frames returns to a block.
func (fs Frames) returnsTo(b *Block) bool { return len(fs) > 0 && fs[0].ReturnTo == b.Address }

// InnermostBarrier returns its index, or -1 if the stack is in no handler.
func (fs Frames) InnermostBarrier() int {
	i := len(fs) - 1
	for i >= 0 && fs[i].Role != Barrier {
		i--
	}
	if i >= 0 && fs[i].isDiverted {
		return -1
	}
	return i
}

// KernelStart returns the index of the outermost frame of the innermost stay in the kernel.
func (fs Frames) KernelStart() int {
	i := len(fs)
	for i > 0 && fs[i-1].Role != Barrier && fs[i-1].Block.Kernel {
		i--
	}
	return i
}

// pushEntry opens a frame with no known return address.
func (t *thread) pushEntry(at *Block, role Role, rule event.Rule) {
	var callerSP uint64
	if at.Entry || role == Handler || role == Interruption {
		callerSP = t.e.callerSP()
	}
	t.push(at, isa.NoAddress, callerSP, 0, role, rule)
}

// inherit opens another stack's frames on an empty one.
func (t *thread) inherit(frames Frames, rule event.Rule) {
	for _, f := range frames {
		t.push(f.Block, f.ReturnTo, f.CallerSP, f.tails, f.Role, rule)
	}
}

// push takes the fields of a frame one by one, which is measurably faster than a Frame.
func (t *thread) push(at *Block, returnTo, callerSP uint64, tails uint16, role Role, rule event.Rule) {
	if t.entering {
		t.showPendingEntry()
	}
	if len(t.stack) == event.MaxDepth {
		t.e.fail(event.ErrTooDeep)
	}
	t.stack = append(t.stack, Frame{})
	f := t.stack.Top()
	f.fill(at, returnTo, callerSP, tails, role)
	if role == Barrier {
		f.function = 0
		if t.firstHandler == 0 {
			t.firstHandler = len(t.stack)
			t.handlersSince = t.now().cpu
		}
		return
	}
	f.function = at.ID // a watched block has this too
	if !t.interpreting || at.Kernel {
		t.show(f, rule)
	}
}

// closeFrom takes frames off the native stack until depth are left.
func (t *thread) closeFrom(depth int, rule event.Rule) { t.popTo(depth, event.Exit, rule) }

func (t *thread) popTo(depth int, action event.Action, rule event.Rule) {
	if len(t.shown) > t.floor {
		t.hide(depth, action, rule)
	}
	t.stack = t.stack[:depth]
	t.base = min(t.base, depth)
	t.entry.callers = min(t.entry.callers, depth)
	if depth < t.firstHandler {
		t.leaveHandlers()
	}
}

func (t *thread) leaveHandlers() {
	t.firstHandler = 0
	t.handlerTime += t.now().cpu - t.handlersSince
}

// replaceTop puts a frame at a block in the place of the innermost, with the same way back.
func (t *thread) replaceTop(to *Block, rule event.Rule) {
	old := *t.stack.Top()
	switch old.Role {
	case Barrier:
		t.pushEntry(to, Reached, rule)
		return
	case Interruption, Waiting:
		t.tailCall(to)
		return
	case Called:
		old.Role = Reached
	}
	t.closeFrom(len(t.stack)-1, rule)
	t.push(to, old.ReturnTo, old.CallerSP, old.tails, old.Role, rule)
}

// arrive makes sure that the innermost frame is that of a block's function.
func (t *thread) arrive(at *Block) {
	switch {
	case len(t.stack) == 0:
		t.beginAt(at, byArrival)
	case t.stack.Top().function != at.ID:
		t.replaceTop(at, byArrival)
	}
}

// end closes all of the thread's calls.
func (t *thread) end(rule event.Rule) {
	t.showPendingEntry()
	t.closeTo(0, event.Exit, rule)
	if t.firstHandler > 0 {
		t.leaveHandlers()
	}
	*t = thread{
		id: t.id, pending: noBlock, kept: noBlock, e: t.e, ran: t.ran, leftAt: t.leftAt, core: t.core, meter: t.meter,
		stacks: t.stacks, fiber: t.fiber, reused: t.reused, handlerTime: t.handlerTime,
	}
}
