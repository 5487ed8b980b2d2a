package linux

import (
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
)

// This file has the rules of Go's runtime. It moves stacks while they are parked, so a goroutine is known by
// its label and not by its stack pointer. The scheduler runs on the thread's own stack.

// role is what a block's branch means to Go's runtime.
type role uint8

const (
	ordinary role = iota
	entersScheduler
	entersGoroutine
	leavesWrapper
	endsPreemption
)

// goName drops the mark of the assembly calling convention.
func goName(symbol string) string { return strings.TrimSuffix(symbol, ".abi0") }

func isGoStart(symbol string) bool { return goName(symbol) == "runtime.mstart" }

// isInjectedByGo is true of the functions that Go's signal handler makes the interrupted code call.
func isInjectedByGo(symbol string) bool {
	return goName(symbol) == "runtime.asyncPreempt" || strings.HasPrefix(symbol, "runtime.sigpanic")
}

func roleOf(b *Block) role {
	leaves := b.Ending == isa.Return || b.Ending == isa.Jump || b.Ending == isa.Branch && b.Target == isa.NoAddress
	switch name := goName(b.Site.Name); {
	case b.Ending == isa.Call && (name == "runtime.mcall" || name == "runtime.morestack"):
		return entersScheduler
	case leaves && (name == "gogo" || name == "runtime.gogo"):
		return entersGoroutine
	case leaves && name == "runtime.asyncPreempt":
		return endsPreemption
	case b.Ending == isa.Call && strings.Contains(name, ".gowrap"):
		return leavesWrapper
	}
	return ordinary
}

// followGo follows the pending branch if it changes goroutines, and reports whether it does.
func (c *CPU) followGo(t *callstack.Thread, to *callstack.Site) bool {
	if !c.fibers.Labelled {
		return false
	}
	switch c.details[t.Pending].role {
	case entersScheduler:
		if t == c.own || !isScheduler(to) {
			return false
		}
		c.fibers.Park(t)
		if to.Name == "runtime.goexit0" {
			c.fibers.Retire(t, byGoroutineExit)
		}
		c.Switch(c.own)
		c.own.Push(to, callstack.Called, byScheduler)
		return true
	case entersGoroutine:
		c.enterGoroutine(t, to)
		return true
	case leavesWrapper:
		if t.Depth() == 1 && !strings.HasPrefix(to.Name, "runtime.morestack") {
			t.Rename(c.NameAt(to))
		}
	}
	return false
}

// isScheduler passes over the helper that ARM calls on the way, to store the label for C code.
func isScheduler(to *callstack.Site) bool {
	return goName(to.Name) != "runtime.save_g" && goName(to.Name) != "setg"
}

// preempt enters a function that the signal handler has injected. A goroutine can be preempted before its first
// block since the scheduler's jump. Only its label is known then, so the jump stays pending on the goroutine's stack.
func (c *CPU) preempt(t *callstack.Thread, to *callstack.Site) {
	if jump := t.Pending; c.details[jump].role == entersGoroutine {
		c.leaveStack(t)
		t = c.fibers.SwitchTo(c.Label, c.NameAt(to))
		t.Pending = jump
	}
	t.Interrupt(isa.NoAddress, to, callstack.Called, byPreemption)
}

func (c *CPU) leaveStack(t *callstack.Thread) {
	if t == c.own {
		t.PopTo(0, byScheduler)
	} else {
		c.fibers.Park(t)
	}
}

func (c *CPU) enterGoroutine(t *callstack.Thread, to *callstack.Site) {
	c.leaveStack(t)
	switch {
	case to.Entry:
		c.fibers.Start(c.Label, to)
	case !c.fibers.Resume(c.Label, to):
		// A thread that ends goes back to its own stack in this way.
		c.Switch(c.own)
		c.own.Arrive(to)
	}
}
