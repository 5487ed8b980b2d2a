package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file is the fast path. Nearly every step is quiet, or a call or a tail call of a function's start,
// or the return from one. It takes those as follow would, and leaves all others to that.
// A property test shows the two equal.

// canRunPlain reports whether the running thread is in no state that the fast path does not know.
func (t *Thread) canRunPlain(batch *Batch) bool {
	return !t.entering && len(t.stack) > 1 && t.leftAt <= batch.Start && !t.m.stepByStep
}

// runPlain takes plain steps from index n on, and returns the index of the first other with the block before it.
func (t *Thread) runPlain(batch *Batch, from *block, n int, deadline uint32) (int, *block) {
	blocks, steps, hasCode := t.m.blocks, batch.Steps, t.m.hasCode
	for ; uint(n) < uint(len(steps)); n++ {
		step := steps[n]
		if step.Delay >= deadline || int(step.Block) >= len(blocks) {
			break
		}
		to := &blocks[step.Block]
		if to.function == from.quietIn {
			from = to
			if hasCode {
				t.executePlain(to.site, batch.Start+uint64(step.Delay))
			}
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
				t.showPlain(wall, byCall)
			}
		case from.Ending == isa.Return && t.isPlainReturn(to, sp):
			first := t.CallStart()
			for len(t.shown) > t.floor && len(t.shown) > int(t.stack[first].shownAt) {
				t.writePlain(wall, event.Exit, byReturn)
				t.shown = t.shown[:len(t.shown)-1]
			}
			t.stack = t.stack[:first]
		case from.Ending != isa.Jump || sp != 0 || from.site.Binds || from.site.Import != "":
			return n, from
		case to.function == t.Top().function && to.Address != t.Top().ReturnTo:
			// It is a jump through a table.
		case t.isPlainTailCall(to.site):
			top := t.Top()
			t.stack = append(t.stack, Frame{
				Site: to.site, ReturnTo: top.ReturnTo, callerSP: top.callerSP,
				function: to.function, shownAt: hidden, tails: top.tails + 1,
			})
			if !t.interpreting {
				t.showPlain(wall, byTailCall)
			}
		default:
			return n, from
		}
		from = to
		if hasCode {
			t.executePlain(to.site, wall)
		}
	}
	return n, from
}

// executePlain is [Thread.Execute] for a plain step.
func (t *Thread) executePlain(site *Site, wall uint64) {
	if t.inCode || site.code != event.NoCode {
		t.run(t.codeAt(site), moment{wall: wall, cpu: wall + t.ran - t.m.since})
	}
}

// notePlainCallee follows a site's first call, which has done all that only the first needs.
func (s *Site) notePlainCallee() { s.isPlainCallee = (s.Entry || !s.Sized) && !s.Kernel }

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
	t.stack = t.stack[:len(t.stack)+1]
	t.stack[len(t.stack)-1] = f
}

// isPlainTailCall is true for a jump to another function's start, from an ordinary frame with few tail calls under it.
func (t *Thread) isPlainTailCall(to *Site) bool {
	top := t.Top()
	return to.Entry && to.ID != top.function && top.tails < longTailChain &&
		top.Role <= Called && !top.Site.Stub && t.isPlainCall(to, 0)
}

// isPlainReturn is true if only the innermost call ends, with its tail calls, and its caller goes on.
// Either no native frame is shown, or that call is.
func (t *Thread) isPlainReturn(to *block, sp uint64) bool {
	first := t.CallStart()
	call := &t.stack[first]
	return call.ReturnTo == to.Address && call.callerSP == sp && call.Role == Called &&
		first >= max(2, t.base) && t.stack[first-1].function == to.function &&
		(len(t.shown) <= t.floor || int(call.shownAt) >= t.floor)
}

// showPlain shows the innermost frame.
func (t *Thread) showPlain(wall uint64, rule event.Rule) {
	top := t.Top()
	top.shownAt = int32(len(t.shown))
	t.shown = append(t.shown, top.Site.method)
	t.writePlain(wall, event.Enter, rule)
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
