package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
)

// This file has the threads of a whole system, which the stream declares and its kernel switches between.

func (e *Engine) declare(n *execution.Note) {
	if int(n.Thread) != len(e.declared)+1 {
		e.refuse("thread %d is declared out of turn", n.Thread)
		return
	}
	e.declared = append(e.declared, e.newThread(event.Thread{PID: int64(n.Value), Process: int64(n.Other), Name: n.Text}))
}

// threadOf returns nil, and fails, for a number that the stream has not introduced.
func (e *Engine) threadOf(number uint32) *thread {
	if number == 0 || int(number) > len(e.declared) {
		e.refuse("thread %d has not been declared", number)
		return nil
	}
	return e.declared[number-1]
}

// noteSwitch also adds a CPU, which has no stack but those of declared threads.
func (e *Engine) noteSwitch(space *Space, n *execution.Note) {
	next := e.threadOf(n.Thread)
	if next == nil {
		return
	}
	isNew := int(n.CPU) >= len(e.cpus) || e.cpus[n.CPU] == nil
	if e.cpu == nil && !e.traits.SwitchesAtOnce || isNew && e.traits.SwitchesAtOnce {
		e.addCPU(n.CPU, space)
	}
	switch c := e.cpuOf(n.CPU); {
	case c == nil || c.own != nil:
	case e.traits.SwitchesAtOnce:
		e.switchAtOnce(c, next, n.Value == 1)
	default:
		e.announce(c, next, space, n.Value == 1)
	}
}

// switchAtOnce follows the first block of the kernel's switch. Each task that has run before has stopped in that
// function, and takes the pending branch over.
func (e *Engine) switchAtOnce(c *cpu, next *thread, lastExits bool) {
	pending := noBlock
	if last := c.thread; last != nil {
		e.complete(c)
		e.takeTurn(c)
		pending = last.pending
		if lastExits {
			last.end(byThreadExit)
		}
	}
	c.thread = next
	e.takeTurn(c)
	next.inherit(next.inherited, byFork)
	next.inherited = nil
	if len(next.stack) == 0 || next.stack.Top().function != pending.ID {
		pending = noBlock
	}
	next.pending = pending
}

// clone gives a new process the frames that its parent has in user mode. A new thread has a stack of its own.
func (e *Engine) clone(c *cpu, n *execution.Note) {
	child := e.threadOf(n.Thread)
	if child == nil || c.thread == nil || n.Value != 1 {
		return
	}
	frames := c.thread.stack
	child.inherited = slices.Clone(frames[:frames.KernelStart()])
}

func (e *Engine) noteExec(space *Space, n *execution.Note) {
	t := e.threadOf(n.Thread)
	if t == nil || e.cpu == nil {
		return
	}
	t.hasExecuted = len(t.stack) > 0
	e.cpu.space = space
	if e.traits.SwitchesAtOnce {
		t.successor = &successor{n.Thread, event.Thread{PID: int64(n.Value), Process: int64(n.Value), Name: n.Text}}
	}
}

// successor is the thread of a program that a task is about to run.
type successor struct {
	number uint32 // in the stream, which goes on using that of the task
	facts  event.Thread
}

// beginSuccessor ends the running thread as it returns from its exec.
func (e *Engine) beginSuccessor(rule event.Rule) {
	old := e.running
	next := old.successor
	old.end(rule)
	if next != nil {
		e.declared[next.number-1] = e.newThread(next.facts)
		e.switchTo(e.declared[next.number-1])
	}
}

func (e *Engine) renameDeclared(n *execution.Note) {
	if t := e.threadOf(n.Thread); t != nil {
		t.rename(n.Text)
	}
}
