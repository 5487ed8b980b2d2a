package linux

import (
	"path"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// CPU is a thread of the operating system, for a source that knows every stack pointer and
// system call. It runs its own stack, or whichever fiber or goroutine it has switched to.
type CPU struct {
	*Process
	// Label is the register that holds the running goroutine.
	Label uint64

	own, current *callstack.Thread
	sp           uint64 // of its last block
	resumed      bool   // it has run no block since a signal handler
	stack        stackUse
}

// NewCPU returns a thread that has run nothing yet.
func (p *Process) NewCPU() *CPU {
	own := p.fibers.NewThread(path.Base(p.Program))
	return &CPU{Process: p, own: own, current: own}
}

// Fork returns the first thread of a child, which begins with this one's stack.
func (c *CPU) Fork(child *Process) *CPU {
	forked := child.NewCPU()
	forked.sp = c.sp
	forked.stack = stackUse{top: c.stack.top, lowest: c.sp, isUnknown: c.stack.isUnknown}
	forked.takeTurn()
	forked.own.Inherit(c.current.Frames(), byFork)
	forked.own.Pending = c.current.Pending
	return forked
}

// Thread returns the stack that it runs.
func (c *CPU) Thread() *callstack.Thread { return c.current }

// Exit ends the thread.
func (c *CPU) Exit() { c.fibers.Retire(c.current, ByThreadExit) }

func (c *CPU) takeTurn() {
	if c.Running() != c.current {
		c.Switch(c.current)
	}
	c.SP = c.sp
}

func (c *CPU) run(batch callstack.Batch) {
	c.takeTurn()
	for len(batch.Steps) > 0 && c.Err() == nil {
		taken := 0
		if !c.resumed && c.details[c.Running().Pending].role == ordinary {
			taken = c.Machine.Run(&batch, callstack.NoDeadline)
		}
		if taken == 0 {
			c.Approach(&batch)
			c.step(batch.Steps[0].Block)
			taken = 1
		}
		batch.Skip(taken)
	}
	c.current = c.Running()
	c.sp = c.SP
}

// step takes a step that the machine cannot judge alone.
func (c *CPU) step(id callstack.BlockID) {
	t := c.Running()
	if c.details[t.Pending].role == endsPreemption && !c.isDelivery(id) {
		t.Continue(byPreemption)
		c.resumed = true
	}
	_, to := c.Block(id)
	from := c.codeOf(t.Pending)
	switch {
	case c.isDelivery(id):
		t.Interrupt(isa.NoAddress, to, callstack.Handler, bySignal)
	case c.resumed && to.Entry && isInjectedByGo(to.Name):
		c.preempt(t, to)
	case c.resumed && !c.canResumeAt(&from, to):
		// The block was cut short by a fault, or the handler has changed where it goes on.
		t.Divert(to)
	case !c.followGo(t, to):
		t.Follow(to)
	}
	c.Running().Pending = id
	c.Running().Execute(id, 0)
	c.resumed = false
}

func (c *CPU) canResumeAt(from *isa.Code, to *callstack.Site) bool {
	isInside := to.Address >= from.Address && to.Address < from.End()
	return from.CanReach(to.Address) && (!isInside || to.Address == from.Target)
}

// isDelivery tells a signal from a call of its handler by the signal's frame, which is larger than any that a block
// is likely to make as it calls through a pointer.
func (c *CPU) isDelivery(id callstack.BlockID) bool {
	const smallestSignalFrame = 512
	if !c.details[id].handlesSignals {
		return false
	}
	from := c.codeOf(c.Running().Pending)
	to, _ := c.Block(id)
	hasLeapt := c.SP-c.LastSP+smallestSignalFrame > 2*smallestSignalFrame
	// A long jump out of one handler can give up as much of the stack as the next signal's frame takes.
	isStray := from.Ending != isa.Call && !c.Running().FitsTailCall()
	return !from.CanReach(to.Address) || (hasLeapt || isStray) && from.Target != to.Address
}

// ReturnFromSignal follows a sigreturn that has succeeded.
func (c *CPU) ReturnFromSignal() {
	c.takeTurn()
	if !c.current.Continue(bySignalReturn) {
		c.current.Pending = callstack.NoBlock
	}
	c.sp = c.SP
	c.resumed = true
}

// AddHandler notes that the function at an address handles a signal.
func (p *Process) AddHandler(address uint64) {
	if p.Architecture.Set == isa.ARM {
		address &^= 1 // which marks Thumb code
	}
	if p.handlers[address] {
		return
	}
	p.handlers[address] = true
	for id := range p.LastBlock() {
		if block, _ := p.Block(id + 1); block.Address == address {
			p.details[id+1].handlesSignals = true
			p.Watch(id + 1)
		}
	}
}

// detail is what a CPU needs to know of a block, beyond what the machine does.
type detail struct {
	target         uint64
	role           role
	handlesSignals bool
}

// DefineForCPUs is Define for a source that runs its blocks on CPUs.
func (p *Process) DefineForCPUs(set isa.Set, address uint64, code []byte) Block {
	b := p.Define(set, address, code)
	d := detail{target: b.Target, role: roleOf(&b), handlesSignals: p.handlers[address]}
	p.details = append(p.details, d)
	if d.role != ordinary || d.handlesSignals {
		p.Watch(b.ID)
	}
	if isGoStart(b.Site.Name) {
		p.fibers.Labelled = true
	}
	return b
}

func (p *Process) codeOf(id callstack.BlockID) isa.Code {
	block, _ := p.Block(id)
	return isa.Code{Block: block, Target: p.details[id].target}
}

func (p *Process) newFibers() *callstack.Fibers {
	leaderIsToCome := true
	return p.NewFibers(func() event.Thread {
		if leaderIsToCome {
			leaderIsToCome = false
			return event.Thread{PID: p.pid, Process: p.pid}
		}
		return event.Thread{PID: p.nextPID(), Process: p.pid}
	})
}
