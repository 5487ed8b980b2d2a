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
		depth := len(t.stack)
		top := &t.stack[depth-1]
		action := event.Enter
		switch from.Ending {
		case isa.Call:
			isOnStack := sp == 0 || top.callerSP+smallFrame-sp <= largestFrame
			if to.function == 0 || !to.site.isPlainCallee || to.Address == from.End() || !isOnStack || depth == cap(t.stack) || depth == event.MaxDepth {
				return n, from
			}
			if sp != 0 {
				sp += t.m.CallPushes
			}
			shownAt := int32(hidden)
			if !t.interpreting {
				if !to.site.named || len(t.shown) == t.floor || len(t.shown) == event.MaxDepth {
					return n, from
				}
				shownAt = int32(len(t.shown))
				t.shown = append(t.shown, to.site.method)
			}
			t.stack = t.stack[:depth+1]
			t.stack[depth] = Frame{
				Site: to.site, ReturnTo: from.Link(), callerSP: sp, function: to.function, shownAt: shownAt, Role: Called,
			}
			if t.interpreting {
				from = to
				continue
			}
		case isa.Return:
			isExpected := top.ReturnTo == to.Address && top.callerSP == sp && top.tails == 0 && top.Role == Called
			if !isExpected || depth <= max(2, t.base) || t.stack[depth-2].function != to.function ||
				to.function == 0 || to.Address == from.End() {
				return n, from
			}
			if top.shownAt == hidden {
				t.stack = t.stack[:depth-1]
				from = to
				continue
			}
			if int(top.shownAt) != len(t.shown)-1 || len(t.shown) <= t.floor {
				return n, from
			}
			t.stack = t.stack[:depth-1]
			action = event.Exit
		default:
			return n, from
		}
		wall := batch.Start + uint64(step.Delay)
		e := t.m.out.Add()
		e.Wall, e.CPU = wall, wall+t.ran-t.m.since
		e.Method, e.Thread, e.Action, e.Rule = t.shown[len(t.shown)-1], t.ID, action, byCall
		if action == event.Exit {
			e.Rule = byReturn
			t.shown = t.shown[:len(t.shown)-1]
		}
		from = to
	}
	return n, from
}
