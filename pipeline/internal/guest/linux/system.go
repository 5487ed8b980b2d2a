package linux

import (
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// Scheduler is the source's knowledge of context switches. The kernel announces a switch
// some blocks before it changes stacks.
type Scheduler interface {
	// Switching reports whether a switch is announced and not yet complete.
	Switching() bool
	// CompleteSwitch calls [System.HandOver] for the thread that was announced.
	CompleteSwitch()
}

// System is a machine that runs 32-bit ARM Linux, kernel and all, on one processor.
type System struct {
	*callstack.Machine
	rules     rules
	scheduler Scheduler
	// parked has the pending block of each thread that was switched out by no kernel code.
	parked []callstack.BlockID
}

// NewSystem returns a system that writes to sink.
func NewSystem(table *event.Table, names callstack.Namer, scheduler Scheduler, sink event.Sink) *System {
	s := &System{scheduler: scheduler}
	s.Machine = callstack.New(table, names, &s.rules, sink)
	return s
}

// HandOver switches to a thread. The pending branch goes with the processor, as the kernel's
// last instruction on the old stack leads into the new thread. If exited is not nil, that thread ends.
func (s *System) HandOver(next, exited *callstack.Thread) {
	pending := callstack.NoBlock
	if old := s.Running(); old != nil {
		pending = old.Pending
		old.Pending = callstack.NoBlock
	}
	if exited != nil {
		exited.End(ByThreadExit)
	}
	s.Switch(next)
	next.Pending = pending
}

// Exec notes that a thread's frames end when it next returns to user mode.
func (s *System) Exec(t *callstack.Thread) { *event.At(&s.rules.execed, t.ID) = t.Depth() > 0 }

// Forget closes the native frames of all threads, when there is no telling where they go on.
func (s *System) Forget(rule event.Rule) {
	s.DropNative(rule)
	s.parked = nil
	s.rules.execed = nil
}

// Exception enters a vector. The interrupted code would go on at resume, whose site locate returns.
func (s *System) Exception(vector *callstack.Site, resume uint64, locate func(uint64) *callstack.Site) {
	const prefetchAbort, interrupt, fastInterrupt = vectorPage + 0x0c, vectorPage + 0x18, vectorPage + 0x1c
	// These come between two instructions, so the last block's branch is already taken.
	if vector.Address == prefetchAbort || vector.Address == interrupt || vector.Address == fastInterrupt {
		s.Branch(locate(resume))
	}
	s.Running().Interrupt(resume, vector, callstack.Reached, byException)
}

// Branch follows the pending branch, on whichever thread it lands.
func (s *System) Branch(to *callstack.Site) {
	t := s.Running()
	from, site := s.Block(t.Pending)
	fromKernel := site != nil && site.Kernel
	switchesStack := fromKernel && to.Address != from.End() &&
		(from.Ending == isa.StackSwitch || from.Ending == isa.Return && site.Name == "__switch_to")
	switch switching := s.scheduler.Switching(); {
	case switching && (switchesStack || from.Ending == isa.ExceptionReturn && !to.Kernel):
		s.scheduler.CompleteSwitch()
	case switching && (!to.Kernel || !fromKernel):
		// No kernel code did the switch, so each thread keeps its own pending branch.
		*event.At(&s.parked, t.ID) = t.Pending
		s.scheduler.CompleteSwitch()
		t = s.Running()
		t.Pending = *event.At(&s.parked, t.ID)
		s.parked[t.ID] = callstack.NoBlock
	case switchesStack:
		// Early in a boot switches have no record, so whose stack this is cannot be known.
		leaveKernel(t, byUnknownStack)
		t.Pending = callstack.NoBlock
	}
	s.Running().Follow(to)
}
