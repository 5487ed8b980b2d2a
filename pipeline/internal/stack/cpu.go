package stack

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// cpu is what runs stacks: a core, or a thread of a process that may switch between fibers.
type cpu struct {
	number uint32
	space  *Space
	thread *thread // the stack that it runs
	own    *thread // the one that it began on
	// sp and time are those of its last step, while another CPU has its turn.
	sp, time uint64

	entered *Block // whose instructions are not counted yet; nil if there is none
	// alreadyCounted is how many of the coming instructions are on the clock, as part of a block that was cut.
	alreadyCounted int

	// These are as in [Step], for the next one.
	isTrap, isResumed, spReplaced bool
	resume                        uint64
	isJustForked                  bool // it is a child's, and has taken no step

	label        uint64
	task         task // that its kernel has chosen, if it hasKernel
	hasKernel    bool
	isScheduling bool // this step has gone to the scheduler's thread
	// looping is the last block of the scheduler's latest loop, and waitsSince when a wait with a time began.
	looping    *Block
	laps       int
	waitsSince uint64
	// scheduled lags behind announced while a kernel finishes a switch. exits means that scheduled will not run again.
	scheduled, announced *thread
	exits                bool

	isOnOwnStack bool   // the stack pointer is in the range of its thread
	floor        uint64 // a stack pointer below this is the lowest so far
	handlers     handlerMeter
	// processSP is where Cortex-M has stacked the registers of the interrupted thread, or 0 if that is not known.
	processSP    uint64
	processStack isa.ProcessStack
	sharesStack  bool   // its handler runs on that stack too
	loadedSP     uint64 // the last stack pointer that was set from elsewhere
}

func (c *cpu) isSwitching() bool { return c.scheduled != c.announced }

// isAlert reports whether the next step may be out of the ordinary, whichever blocks it joins.
func (c *cpu) isAlert() bool {
	return c.isTrap || c.isResumed || c.isJustForked || c.resume != isa.NoAddress || c.isSwitching()
}

// cpuOf returns nil, and fails, for a number that the stream has not introduced.
func (e *Engine) cpuOf(number uint32) *cpu {
	if int(number) >= len(e.cpus) || e.cpus[number] == nil {
		e.refuse("CPU %d has not begun", number)
		return nil
	}
	return e.cpus[number]
}

func (e *Engine) addCPU(number uint32, space *Space) *cpu {
	if number == 0 || number > execution.MaxCPUs || *event.At(&e.cpus, number) != nil {
		e.refuse("CPU %d cannot begin", number)
		return nil
	}
	e.table.SideBySide = e.table.SideBySide ||
		e.start.SingleSteps && slices.ContainsFunc(e.cpus, func(c *cpu) bool { return c != nil })
	e.cpus[number] = &cpu{number: number, space: space, time: e.start.Time, resume: isa.NoAddress}
	return e.cpus[number]
}

// beginCPU adds one with an empty stack of its own.
func (e *Engine) beginCPU(number uint32, space *Space, name string) *cpu {
	c := e.addCPU(number, space)
	if c != nil {
		c.own = space.stacks.newThread(cmp.Or(name, space.name))
		c.thread = c.own
	}
	return c
}

// fork adds the first CPU of a child, which begins with its parent's stack.
func (e *Engine) fork(parent *cpu, number uint32, space *Space) {
	e.saveTurn()
	child := e.beginCPU(number, space, "")
	if child == nil {
		return
	}
	child.sp = parent.sp
	child.own.meter = meter{span: span{parent.thread.meter.top, parent.sp}, isUnknown: parent.thread.meter.isUnknown}
	e.takeTurn(child)
	child.own.inherit(parent.thread.stack, byFork)
	child.own.pending = parent.thread.pending
	child.isJustForked = true
}

// beginChild is for a child's first step. One that was given a stack of its own, as by posix_spawn, is still one thread.
// Its calls stand on those of its parent, which lie on no stack that it has.
func (e *Engine) beginChild() {
	t := e.running
	e.cpu.isJustForked = false
	if isNear(e.sp, e.lastSP) {
		return
	}
	t.meter.span = span{}
	for i := range t.stack {
		t.stack[i].CallerSP = 0
	}
}

func (e *Engine) exit(c *cpu) {
	c.space.stacks.retire(c.thread, byThreadExit)
	e.cpus[c.number] = nil
}

// takeTurn lets a CPU run from now on, or if it has a clock of its own, from where it had got to.
func (e *Engine) takeTurn(c *cpu) {
	if e.cpu != c {
		e.saveTurn()
		e.cpu = c
		e.sp = c.sp
		e.callPushes = c.space.image.callPushes
		if e.start.SingleSteps {
			e.idle(c.time)
		}
	}
	if e.running != c.thread {
		e.switchTo(c.thread)
	}
}

func (e *Engine) saveTurn() {
	if e.cpu != nil {
		e.cpu.sp = e.sp
		e.cpu.time = e.now
	}
}

// switchTo gives the running CPU to a thread from now on.
func (e *Engine) switchTo(t *thread) {
	e.idle(e.now)
	if e.start.Guest != execution.Process {
		t.core = event.Core(e.cpu.number)
	}
	e.out.Switch(t.id, t.core, max(e.now, t.leftAt), t.ran)
	e.running = t
	e.cpu.thread = t
}

// idle ends the running thread's turn, and then sets the clock. That may go back, for a thread of another CPU.
func (e *Engine) idle(time uint64) {
	if old := e.running; old != nil {
		old.showPendingEntry()
		old.ran += e.now - e.since
		old.leftAt = max(old.leftAt, e.now)
		e.out.Switch(old.id, old.core, old.leftAt, old.ran)
	}
	e.running = nil
	e.since = time
	e.now = time
}

// newThread returns a thread with an empty stack.
func (e *Engine) newThread(facts event.Thread) *thread {
	id, err := e.table.AddThread(facts)
	e.fail(err)
	t := &thread{id: id, e: e, pending: noBlock, kept: noBlock}
	e.threads = append(e.threads, t)
	return t
}

// announce notes the thread that a kernel is about to switch to. With no blocks to show when it does, that is now.
func (e *Engine) announce(c *cpu, next *thread, space *Space, lastExits bool) {
	e.cpu = c
	if c.isSwitching() {
		e.handOver()
	}
	c.announced = next
	c.space = space
	c.exits = lastExits
	if c.isSwitching() && !e.isTracingBlocks() {
		e.handOver()
	}
}

// isTracingBlocks is false while only notes tell what happens.
func (e *Engine) isTracingBlocks() bool { return e.running != nil && e.running.pending != noBlock }

// handOver completes the switch that was announced. The pending branch goes with the CPU, as the kernel's
// last instruction on the old stack leads into the new thread.
func (e *Engine) handOver() {
	c := e.cpu
	pending := noBlock
	if old := e.running; old != nil {
		pending = old.pending
		old.pending = noBlock
	}
	if c.exits && c.scheduled != nil {
		c.scheduled.end(byThreadExit)
	}
	c.scheduled = c.announced
	e.switchTo(c.announced)
	e.running.pending = pending
}

// forgetNativeFrames is for when blocks stop being traced, as they can resume anywhere.
func (e *Engine) forgetNativeFrames(rule event.Rule) {
	if e.running == nil {
		return
	}
	e.running.showPendingEntry()
	for _, t := range e.threads {
		t.closeFrom(0, rule)
		t.pending, t.kept = noBlock, noBlock
		t.hasExecuted = false
	}
	if e.cpu.isSwitching() {
		e.handOver()
	}
}

// reset ends all calls of the running CPU, and those of the tasks too if it is the first.
func (e *Engine) reset(rule event.Rule) {
	c, ss := e.cpu, e.running.stacks
	if c.own == nil || c.own.fiber == nil {
		return
	}
	ended := []*fiber{e.running.fiber}
	if c.number == 1 {
		ended = slices.AppendSeq(ended, ss.parked)
	}
	ss.resume(c.own.fiber).end(rule)
	for _, f := range ended {
		if f != nil && f.key != 0 {
			ss.remove(f, rule)
		}
	}
	c.task = task{}
	c.spReplaced = false
}
