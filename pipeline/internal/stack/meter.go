package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// span is the part of a stack that has been used.
type span struct{ top, lowest uint64 }

// holds reports whether a stack pointer is in the span, or at most so far below it.
func (s span) holds(sp, below uint64) bool { return sp <= s.top && sp+below >= s.lowest }

// meter follows how far a thread has gone down its stack. Handlers count while they run on it.
type meter struct {
	span
	// other is a second stack that the thread has used, as code has one on each side of TrustZone.
	other span
	// limit is the lowest address of the stack, if the kernel has said that.
	limit uint64
	most  event.StackUse
	// unchanged is how many of the shown frames are still those that most.Path begins with.
	unchanged int
	isUnknown bool // the thread may have run on another stack
}

// longestDrop is the most that the stack pointer is taken to go down in one step on one stack.
const longestDrop = 1 << 20

// What Cortex-M pushes for an exception, in bytes.
const plainFrame, fpuFrame = 32, 104

func (m *meter) holds(sp, below uint64) bool {
	return m.span.holds(sp, below) || m.limit != 0 && sp > m.limit && sp <= m.top
}

// measure notes the lowest stack pointer of a block that is about to run.
func (e *Engine) measure(from, to *Block, mayHaveMoved bool) {
	c, t := e.cpu, e.running
	m := &t.meter
	inHandler := t.firstHandler > 0
	mayHaveMoved = mayHaveMoved || e.traits.StacksRegisters && absDiff(e.sp, e.lastSP) > largeFrame
	if from.Stack.Replaces {
		c.loadedSP = e.sp - uint64(from.Stack.Change-from.Stack.Lowest)
	}
	if mayHaveMoved || !c.isOnOwnStack && !inHandler {
		c.isOnOwnStack = e.isOnOwnStack(from, to)
	}
	if !inHandler && !c.isOnOwnStack {
		e.findOwnStack(from, to)
	}
	c.floor = 0
	switch {
	case c.isOnOwnStack:
		m.isUnknown = m.isUnknown || t.evidence() == ByWord || e.sp+longestDrop < m.lowest
		if !m.isUnknown {
			t.reach(e.sp + uint64(to.Stack.Lowest))
			e.measureFirstContext()
			c.floor = m.lowest
		}
	case inHandler && t.evidence() == ByReplacement && c.own != nil:
		e.measureHandler(from, to, mayHaveMoved)
	}
}

func (e *Engine) isOnOwnStack(from, to *Block) bool {
	// A handler on 32-bit ARM stores a few words on the interrupted stack before it changes to that.
	const storedAhead = 64
	c, t := e.cpu, e.running
	held, isInterrupted := t.interruption()
	switch {
	case from.Stack.Replaces:
		return t.meter.holds(e.sp, 0) || isInterrupted && e.start.Set == isa.ARM && held.sp-e.sp <= storedAhead
	case !e.traits.StacksRegisters || t.firstHandler == 0 || c.processSP == 0:
		return t.meter.holds(e.sp, e.traits.HandlerFrame)
	case len(t.stack) == t.firstHandler+1 && t.stack.Top().Block == to:
		// The handlers' own stack may lie just below the thread's.
		c.sharesStack = t.meter.span.holds(e.sp, 0) || c.processSP-e.sp <= fpuFrame-plainFrame
	}
	return c.sharesStack
}

// findOwnStack is for a thread that has no stack yet, or may have moved to another.
func (e *Engine) findOwnStack(from, to *Block) {
	c, t := e.cpu, e.running
	m := &t.meter
	// Start-up code may take several instructions to set the stack pointer, and has it by its first call.
	// A task has it from the start.
	isSet := !to.Stack.Replaces && (from == noBlock || t != c.own || to.Entry)
	switch {
	case m.limit != 0:
		return
	case m.other.holds(e.sp, 0):
		m.span, m.other = m.other, m.span
	case from.Ending == isa.Call || m.top == 0 && isSet:
		m.other = m.span
		m.span = span{e.sp, e.sp}
	default:
		return
	}
	c.isOnOwnStack = true
}

func (t *thread) reach(sp uint64) {
	m := &t.meter
	m.lowest = min(m.lowest, sp)
	if used := m.top - m.lowest; used > m.most.Bytes {
		m.most.Bytes = used
		m.most.Path = append(m.most.Path[:m.unchanged], t.shown[m.unchanged:]...)
		m.unchanged = len(t.shown)
	}
}

// measureFirstContext counts the registers that were put on a new task's stack for it, and that a switch has just taken.
func (e *Engine) measureFirstContext() {
	c, t := e.cpu, e.running
	isNew := t.isFiber() && len(t.stack) == 1 && t.start.time == e.now
	if isNew && t.evidence() == ByReplacement && !e.traits.StacksRegisters && e.sp-c.loadedSP <= largestContext/2 {
		t.reach(c.loadedSP)
	}
}

// handlerMeter follows the stack that a CPU's handlers have for themselves.
type handlerMeter struct {
	span
	most     event.StackUse
	isInUse  bool
	latestSP uint64 // that a handler has set
}

// measureHandler is for a handler that is not on the stack of its thread. It may be on a task's that it is about to
// resume, so a stack is its own only once it has begun or made a call there.
func (e *Engine) measureHandler(from, to *Block, mayHaveMoved bool) {
	c, t := e.cpu, e.running
	h := &c.handlers
	begins := t.stack.Top().Role == Interruption && t.stack.Top().Block == to
	if mayHaveMoved {
		h.isInUse = h.holds(e.sp, e.traits.HandlerFrame)
		h.latestSP = e.sp
	}
	if from.Stack.Replaces {
		h.latestSP = c.loadedSP
	}
	isTasks := func(other *thread) bool { return other != c.own && other.meter.holds(e.sp, 0) }
	if !h.isInUse && (begins || from.Ending == isa.Call) && e.findThread(isTasks) == nil {
		h.begin(max(h.latestSP, e.sp), &c.own.meter)
	}
	if !h.isInUse {
		return
	}
	h.lowest = min(h.lowest, e.sp+uint64(to.Stack.Lowest))
	c.floor = h.lowest
	if used := h.top - h.lowest; used > h.most.Bytes {
		outermost := slices.IndexFunc(t.shown, func(id event.MethodID) bool { return e.table.Method(id).Interrupt })
		h.most = event.StackUse{Bytes: used, Path: slices.Clone(t.shown[max(outermost, 0):])}
	}
}

// begin takes up a stack. If that is the one that the CPU began on, it counts from its top, as what start-up code
// has left there is still in the way.
func (h *handlerMeter) begin(top uint64, startUp *meter) {
	h.isInUse = true
	h.span = span{top, top}
	for _, s := range []span{startUp.other, startUp.span} {
		if s.holds(top, smallFrame) {
			h.top = s.top
		}
	}
}

// measureStackedRegisters counts what Cortex-M pushes on the interrupted stack, even if the handler has another.
func (e *Engine) measureStackedRegisters() {
	const alignment = 8
	c, t := e.cpu, e.running
	if !e.traits.StacksRegisters || t.firstHandler > 0 {
		return
	}
	c.processSP = 0
	c.processStack = isa.ProcessStack{}
	effect := t.pending.Stack
	if e.lastSP == 0 || effect.Replaces || !t.meter.holds(e.lastSP, 0) {
		return
	}
	frame := uint64(plainFrame)
	if t.usesFPU {
		frame = fpuFrame
	}
	c.processSP = (e.lastSP + uint64(min(effect.Change, 0)) - frame) &^ (alignment - 1)
	if effect.Known {
		c.processSP = (e.lastSP + uint64(effect.Change) - frame) &^ (alignment - 1)
	}
	t.reach(c.processSP)
}

// measureSavedRegisters counts what a handler on Cortex-M stores below those, as it does to switch tasks.
func (e *Engine) measureSavedRegisters(to *Block) {
	c, t := e.cpu, e.running
	saved := &c.processStack
	if t.firstHandler > 0 && c.processSP != 0 {
		saved.Read(to.bytes, t.usesFPU)
		t.reach(c.processSP + uint64(saved.Lowest))
	}
	if t.firstHandler == 0 || to.Ending >= isa.Jump {
		saved.Forget()
	}
}

func (e *Engine) noteStackUse() {
	for _, t := range e.threads {
		if m := &t.meter; m.most.Bytes > 0 && !m.isUnknown && t.evidence() != ByWord {
			if m.limit != 0 {
				m.most.Size = m.top - m.limit
			}
			e.table.SetStackUse(t.id, m.most)
		}
	}
	for _, c := range e.cpus {
		if c == nil || c.handlers.most.Bytes == 0 {
			continue
		}
		use := c.handlers.most
		// Start-up code that has gone on as a task has no figure of its own.
		if m := &c.own.meter; m.limit != 0 && m.other.top == c.handlers.top && m.other.top-m.other.lowest > use.Bytes {
			use = event.StackUse{Bytes: m.other.top - m.other.lowest}
		}
		e.table.SetHandlerStackUse(int(c.number)-1, use)
	}
}

// isSeekingHandlerStack is true in a handler that is on no stack that is being measured.
func (c *cpu) isSeekingHandlerStack() bool {
	t := c.thread
	return t.firstHandler > 0 && t.evidence() == ByReplacement && t.e.sp != 0 && !c.isOnOwnStack && !c.handlers.isInUse
}
