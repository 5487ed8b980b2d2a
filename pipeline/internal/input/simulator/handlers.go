package simulator

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// This file has what a parser must know of handlers before the engine does: which of Cortex-M's stack pointers is
// in use, and where interrupted code goes on.

// handlerCalls is the return addresses of the calls that are open in one handler.
type handlerCalls []uint64

// noteJump prepares for the instruction at an index, which does not lie after the last. Only there can a handler begin.
func (r *run) noteJump(c *core, next *instruction, index int) {
	from := c.last
	isTrap := c.announced && (next.Address != from.Target || c.savedPC != isa.NoAddress)
	isStray := !from.CanReach(next.Address)
	if isTrap || isStray {
		r.vectors[next.Address] = true
	}
	mayBeTrap := isTrap || r.isVector(next.Address) && next.Address != from.Target
	hasFaulted := isTrap && c.savedPC == from.Address && from.Target != from.Address && from.Ending != isa.ExceptionReturn
	if mayBeTrap {
		r.flush()
		if hasFaulted {
			r.Write(&execution.Cut{CPU: c.cpu, At: isa.NoAddress})
		}
		r.Write(&execution.Trap{CPU: c.cpu, Resume: r.foretell(c, index), IsUnsure: !isTrap})
	}
	if c.isCortexM {
		if !hasFaulted {
			r.followInHandler(c, next, mayBeTrap)
		}
		if mayBeTrap {
			c.handlers = append(c.handlers[max(len(c.handlers)-event.MaxDepth, 0):], nil)
		}
	}
	if c.hasTwoStacks() {
		c.enterMode(len(c.handlers) > 0)
	}
}

func (r *run) isVector(address uint64) bool { return r.vectors[address] || r.IsVector(address) }

// followInHandler applies the last instruction's branch to the innermost handler, which it may end. Cortex-M has no
// instruction of its own for that.
func (r *run) followInHandler(c *core, next *instruction, isInterrupted bool) {
	from := c.last
	if len(c.handlers) == 0 || isInterrupted && from.Conditional {
		return
	}
	innermost := len(c.handlers) - 1
	calls := c.handlers[innermost]
	returns := from.Ending == isa.Return || from.Ending == isa.StackSwitch
	switch caller := slices.Index(calls, next.Address); {
	case from.Ending == isa.Call:
		c.handlers[innermost] = append(calls[max(len(calls)-event.MaxDepth, 0):], from.Link())
	case len(calls) > 0 && (returns || caller == len(calls)-1):
		c.handlers[innermost] = calls[:len(calls)-1]
	case len(calls) > 0:
	case returns, from.Ending == isa.Jump && r.jumpsOutOfHandler(from, next, isInterrupted):
		c.handlers = c.handlers[:innermost]
	}
}

// jumpsOutOfHandler tells a return by an indirect jump from a jump through a table, and from a tail call.
func (r *run) jumpsOutOfHandler(from, next *instruction, isInterrupted bool) bool {
	if !from.leavesHandler && !isInterrupted {
		start := r.FunctionStart(next.Address)
		from.leavesHandler = start != next.Address && start != r.FunctionStart(from.Address)
	}
	return from.leavesHandler
}

// foretell returns where the code goes on that the instruction at an index interrupts, if its last branch leaves that
// open. The trace may say so. If not, that is where its handler returns to, which the records ahead show.
func (r *run) foretell(c *core, index int) uint64 {
	from := c.last
	isCertain := from.Ending == isa.FallThrough || from.Ending == isa.ExceptionReturn ||
		from.Target != isa.NoAddress && !from.Conditional
	if isCertain || c.savedPC != isa.NoAddress {
		return c.savedPC
	}
	records := r.window.records
	var last *instruction
	depth := 1
	for i := index; i < min(len(records), index+lookAhead); i++ {
		record := &records[i]
		if record.Kind != Instruction || record.Core != records[index].Core {
			continue
		}
		if last != nil {
			depth += r.nesting(last, record.Address)
		}
		if depth == 0 {
			return record.Address
		}
		last = r.code.of(record, last)
	}
	return isa.NoAddress
}

// nesting returns by how many calls and handlers a step goes deeper.
func (r *run) nesting(from *instruction, to uint64) (deeper int) {
	if to == from.End() {
		return 0
	}
	if r.isVector(to) && to != from.Target {
		deeper++
	}
	switch from.Ending {
	case isa.Call:
		deeper++
	case isa.Return, isa.ExceptionReturn, isa.StackSwitch:
		deeper--
	}
	return deeper
}
