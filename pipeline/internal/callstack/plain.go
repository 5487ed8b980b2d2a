package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file is the fast path. Nearly every step is quiet, or a call to a function's start, or the return from
// such a call. It takes those as follow would, and leaves all others to that. A property test shows the two equal.

// canRunPlain reports whether the running thread is in no state that the fast path does not know.
func (t *Thread) canRunPlain(batch *Batch) bool {
	return !t.entering && !t.m.hasCode && len(t.stack) > 1 && t.leftAt <= batch.Start && !t.m.stepByStep
}

// runPlain takes plain steps from index n on, and returns the index of the first other with the block before it.
func (t *Thread) runPlain(batch *Batch, from *block, n int, deadline uint32) (int, *block) {
	blocks, steps := t.m.blocks, batch.Steps
	for ; uint(n) < uint(len(steps)); n++ {
		step := steps[n]
		if step.Delay >= deadline || int(step.Block) >= len(blocks) {
			break
		}
		to := &blocks[step.Block]
		if to.function == from.quietIn {
			from = to
			continue
		}
		var sp uint64
		if batch.SPs != nil {
			sp = batch.SPs[n]
		}
		wall := batch.Start + uint64(step.Delay)
		switch {
		case to.function == 0 || to.Address == from.End():
			return n, from
		case from.Ending == isa.Call && t.isPlainCall(to.site, sp):
			t.pushPlain(from, to, sp)
			if !t.interpreting {
				t.shown = append(t.shown, to.site.method)
				t.writePlain(wall, event.Enter, byCall)
			}
		case from.Ending == isa.Return && t.isPlainReturn(to, sp):
			if t.Top().shownAt != hidden {
				t.writePlain(wall, event.Exit, byReturn)
				t.shown = t.shown[:len(t.shown)-1]
			}
			t.stack = t.stack[:len(t.stack)-1]
		default:
			return n, from
		}
		from = to
	}
	return n, from
}

// isPlainCall is true if the frame has room on the same stack, and is hidden or shown as any other.
func (t *Thread) isPlainCall(to *Site, sp uint64) bool {
	return to.isPlainCallee && len(t.stack) < min(cap(t.stack), event.MaxDepth/2) &&
		(sp == 0 || t.Top().callerSP+smallFrame-sp <= largestFrame) &&
		(t.interpreting || to.named && len(t.shown) > t.floor && len(t.shown) < event.MaxDepth)
}

func (t *Thread) pushPlain(from, to *block, sp uint64) {
	f := Frame{Site: to.site, ReturnTo: from.Link(), function: to.function, shownAt: hidden, Role: Called}
	if sp != 0 {
		f.callerSP = sp + t.m.CallPushes
	}
	if !t.interpreting {
		f.shownAt = int32(len(t.shown))
	}
	t.stack = t.stack[:len(t.stack)+1]
	t.stack[len(t.stack)-1] = f
}

// isPlainReturn is true if only the innermost frame ends, and that is hidden or the innermost that is shown.
func (t *Thread) isPlainReturn(to *block, sp uint64) bool {
	depth := len(t.stack)
	top := &t.stack[depth-1]
	return top.ReturnTo == to.Address && top.callerSP == sp && top.Role == Called &&
		depth > max(2, t.base) && t.stack[depth-2].function == to.function &&
		(top.shownAt == hidden || int(top.shownAt) == len(t.shown)-1 && len(t.shown) > t.floor)
}

// writePlain writes an event for the innermost frame that is shown.
func (t *Thread) writePlain(wall uint64, action event.Action, rule event.Rule) {
	e := t.m.out.Add()
	e.Wall = wall
	e.CPU = wall + t.ran - t.m.since
	e.Method = t.shown[len(t.shown)-1]
	e.Thread = t.ID
	e.Action = action
	e.Rule = rule
}
