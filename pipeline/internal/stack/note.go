package stack

import (
	"fmt"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
)

// note acts on what the guest has said, by what that is about.
func (e *Engine) note(n *execution.Note) {
	if n.Kind.IsOfMethods() {
		e.advance(n.Time)
		e.noteMethod(n)
		return
	}
	e.guest.Hear(n)
	if n.Kind != execution.Halt && n.Kind != execution.Idle {
		e.advance(n.Time)
	}
	switch n.Kind {
	case execution.NewSpace, execution.Execute:
		e.newSpace(n)
	case execution.Handler:
		e.addHandler(n.Space, n.Address)
	case execution.Signal, execution.Tick, execution.Reset:
	case execution.Idle:
		e.saveTurn()
		e.idle(max(e.now, min(n.Time, execution.MaxTime)))
	case execution.Declare:
		e.declare(n)
	case execution.Gap:
		e.forgetNativeFrames([]event.Rule{byTracingOff, byDamage}[min(n.Value, 1)])
	case execution.FreeSpace, execution.Program, execution.AddSymbol, execution.RemoveSymbol, execution.Begin,
		execution.Switch, execution.Exec, execution.Died, execution.Exited:
		if space := e.spaceOf(n.Space); space != nil {
			e.noteOfSpace(space, n)
		}
	default:
		if n.Kind == execution.Name && n.Thread != 0 {
			e.renameDeclared(n)
		} else if c := e.cpuOf(n.CPU); c != nil {
			e.complete(c)
			e.noteOfCPU(c, n)
		}
	}
}

// advance moves the clock to a note's time, unless that has passed.
func (e *Engine) advance(time uint64) { e.now = max(e.now, min(time, execution.MaxTime)) }

func (e *Engine) noteOfSpace(space *Space, n *execution.Note) {
	switch n.Kind {
	case execution.FreeSpace:
		e.freeSpace(space)
	case execution.Program:
		e.startProgram(space, n.Text, n.Address)
	case execution.AddSymbol:
		space.AddSymbol(n.Address, n.Text)
		e.spaceHasChanged(space)
	case execution.RemoveSymbol:
		space.RemoveSymbol(n.Address)
		e.spaceHasChanged(space)
	case execution.Begin:
		e.beginCPU(n.CPU, space, n.Text)
	case execution.Switch:
		e.noteSwitch(space, n)
	case execution.Exec:
		e.noteExec(space, n)
	case execution.Exited:
		if len(e.spaces) > 1 {
			e.endProcess(space, fmt.Sprint("status ", n.Value))
		}
	case execution.Died:
		e.died(space, n.Text, n.Value == 1)
	}
}

func (e *Engine) noteOfCPU(c *cpu, n *execution.Note) {
	switch n.Kind {
	case execution.Fork:
		if space := e.spaceOf(n.Space); space != nil {
			e.fork(c, uint32(n.Value), space)
		}
	case execution.Clone:
		e.clone(c, n)
	case execution.Exit:
		e.exit(c)
	case execution.Halt:
		e.takeTurn(c)
		e.advance(n.Time)
		e.running.pending = noBlock
		e.running.run(event.NoCode, e.running.now())
	case execution.SignalReturn:
		e.takeTurn(c)
		e.leaveHandler(BySignalReturn)
		e.sp = e.lastSP
		c.isResumed = true
	case execution.Label:
		c.label = n.Address
	case execution.Name:
		if c.own != nil {
			c.own.rename(n.Text)
		}
	case execution.Task:
		e.hearOfTask(c, taskOf(n))
	case execution.Sleep:
		e.sleep(min(n.Value, execution.MaxTime-e.now))
	case execution.Blame:
		e.blame(c)
	}
}

func (e *Engine) trap(r *execution.Trap) {
	if c := e.cpuOf(r.CPU); c != nil {
		c.isTrap = c.isTrap || !r.IsUnsure
		c.resume = r.Resume
	}
}
