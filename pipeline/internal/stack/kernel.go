package stack

import (
	"cmp"

	"emutrace/pipeline/internal/execution"
)

// This file follows a kernel that says which task it runs. It says so some time before the stack changes, so its word
// counts where a switch completes and no stack's own frames explain that.

// task is what a kernel knows of one. Any part may be missing.
type task struct {
	record    uint64 // its address; 0 while no task runs
	name      string
	low, high uint64 // the bounds of its stack
}

func taskOf(n *execution.Note) task {
	return task{record: n.Address, name: n.Text, low: n.Value, high: n.Other}
}

// mayHold is false if the task's stack is known not to hold a stack pointer.
func (k task) mayHold(sp uint64) bool {
	const largestStack = 1 << 20
	if k.high == 0 {
		return k.low == 0 || sp-k.low < largestStack
	}
	return sp > k.low && sp <= k.high
}

// isKernelsChoice reports whether the kernel says that a thread runs, on the stack that is in use.
func (e *Engine) isKernelsChoice(t *thread) bool {
	k := e.cpu.task
	return k.record != 0 && t.fiber != nil && t.fiber.task.record == k.record && k.mayHold(e.sp)
}

// chosenThread returns the thread of the kernel's task, or nil if that has not run yet.
func (e *Engine) chosenThread(to *Block) *thread {
	k := e.cpu.task
	f := e.running.stacks.byRecord[k.record]
	switch {
	case f == nil:
		// The code that runs from reset may go on as a task.
		if t := e.divertedThread(to); t != nil && t.fiber.task.record == 0 {
			return t
		}
		return nil
	case f.thread == nil || !f.parked && f.thread != e.running:
		return nil
	}
	// A deleted task's record is used again.
	hasSameStack := f.task.low == k.low && f.task.high == k.high
	isNew := f.parked && to.Entry && k.mayHold(e.sp) && (!hasSameStack || f.thread.stoppedAbove(e.sp) < 0)
	if isNew {
		return nil
	}
	return f.thread
}

// followKernel goes on with the task that the kernel has chosen, and reports whether it could.
func (e *Engine) followKernel(to *Block) bool {
	k := e.cpu.task
	if k.record == 0 || e.sp == 0 {
		return false
	}
	t := e.chosenThread(to)
	isOutOfBounds := !k.mayHold(e.sp)
	switch {
	case t == nil && (isOutOfBounds || !to.Entry), isOutOfBounds && t != e.running && e.running.meter.holds(e.sp, 0):
		return false
	case t == nil:
		if old := e.running.stacks.byRecord[k.record]; old != nil && old.parked && old.key != 0 {
			e.running.stacks.remove(old, byStackReuse)
		}
		e.startTask(to)
	default:
		e.switchTask(t)
		e.goOnElsewhere(to)
	}
	return true
}

// hearOfTask takes the kernel's word, which may be of a task that runs already.
func (e *Engine) hearOfTask(c *cpu, k task) {
	c.task = k
	c.hasKernel = true
	t := c.thread
	if t.fiber == nil || k.record == 0 {
		return
	}
	isOnItsStack := t == c.own && k.high != 0 && k.mayHold(t.meter.lowest) && t.stacks.byRecord[k.record] == nil
	if t.fiber.task == (task{}) && isOnItsStack {
		t.meter.declare(k, t.meter.lowest, 0)
		t.become(k)
	} else if old := t.fiber.task; old.record == k.record && old.low == k.low {
		t.become(k)
	}
}

// adoptTask follows a switch, and takes the running thread for the kernel's task if it can be that. An unprivileged task
// may be launched from an exception on its second stack, which is for system calls.
func (e *Engine) adoptTask(isFromException bool) {
	t, k := e.running, e.cpu.task
	f := t.fiber
	if f == nil || k == (task{}) {
		return
	}
	isNew := t.isFiber() && len(t.stack) == 1 && f.task == task{}
	isFree := f.task.record == 0 && k.record != 0 && t.stacks.byRecord[k.record] == nil
	if !k.mayHold(e.sp) {
		if isFromException && isNew && isFree && k.high != 0 && t.stack.Top().Block.Entry {
			t.meter.declare(k, k.high, 0)
			t.become(k)
		}
		return
	}
	if !isNew && !isFree && (k.record == 0 || f.task.record != k.record) {
		return
	}
	if f.task.record == 0 && k.low != 0 {
		t.meter.declare(k, e.sp, e.traits.StackAlignment)
	}
	t.become(k)
}

func (t *thread) become(k task) {
	f := t.fiber
	f.task = k
	t.stacks.byRecord[k.record] = f
	if k.name != "" && k.name != f.name {
		t.rename(k.name)
	}
	f.isNamed = f.isNamed || k.name != ""
}

// declare measures from now on within a task's bounds. A kernel that does not give the top has aligned the first
// stack pointer down from it.
func (m *meter) declare(k task, sp, alignment uint64) {
	if !m.holds(sp, 0) {
		m.other = m.span
		m.span = span{sp, sp}
	}
	if m.most.Bytes != m.top-m.lowest {
		m.most.Path = nil
		m.unchanged = 0
	}
	m.limit = k.low
	top := m.top + alignment
	// Some kernels keep the record just above the stack.
	if k.record >= m.top {
		top = min(top, k.record)
	}
	m.top = max(cmp.Or(k.high, top), m.lowest)
	m.most.Bytes = m.top - m.lowest
}
