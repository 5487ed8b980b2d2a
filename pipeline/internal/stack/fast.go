package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/profile"
)

// This file is the fast path. Nearly every step is quiet, or a call or a tail call of a function's start, or the return
// from one. It takes those as the reference path would, and leaves all others to that. If it can borrow a profile's
// cursor, it moves that and writes no events. A property test shows all three ways equal.

// mayRunFast reports whether the running CPU is in no state that the fast path does not know.
func (e *Engine) mayRunFast() bool {
	c, t := e.cpu, e.running
	isSeekingStack := e.sp != 0 && !c.isOnOwnStack && t.firstHandler == 0
	return !e.isReference && !e.traits.JudgesAll && !t.pending.isWatched && !c.isAlert() &&
		!c.spReplaced && c.alreadyCounted == 0 && !isSeekingStack && len(t.stack) > 0 &&
		t.openingSteps == 0 && !c.processStack.IsHeld() && !c.isSeekingHandlerStack() &&
		(!e.hasCode || t.keepsPlainTime())
}

// keepsPlainTime reports whether an event of the running thread has the time of its step.
func (t *thread) keepsPlainTime() bool { return !t.entering && t.leftAt <= t.e.now }

// runFast takes steps from index first on and before end, and returns the index of the first that it leaves.
func (e *Engine) runFast(s *execution.Steps, start uint64, first, end int) int {
	if s.SPs != nil && e.sp == 0 && s.SPs[len(s.SPs)-1] != 0 {
		return first // the first stack pointer is about to come
	}
	t := e.running
	if e.Lender != nil && len(t.shown) > 0 {
		e.out.Flush()
		if e.err() != nil {
			return first // the profile lacks some events
		}
		e.cursor = e.Lender.Lend(profile.Loan{Thread: t.id, Depth: len(t.shown), Waited: e.since - t.ran, HasRuns: e.hasCode})
	}
	var n int
	if e.isTimed && s.SPs == nil && !e.hasCode && !e.traits.JudgesStrays {
		n = t.takeBare(s.Blocks[:end], s.Delays, start, first)
	} else {
		n = t.takeFast(s, start, first, end)
	}
	if e.cursor != nil {
		e.Lender.Reclaim(e.cursor)
		e.cursor = nil
	}
	if n > first && e.isTimed {
		e.now = start + uint64(s.Delays[n-1])
	}
	if n > first && s.SPs != nil {
		e.sp = s.SPs[n-1]
	}
	return n
}

// takeFast is the hot loop. It stops at a step that takes the stack lower than before, or that a guest wants to judge.
func (t *thread) takeFast(s *execution.Steps, start uint64, n, end int) int {
	e := t.e
	ids, from, now := s.Blocks[:end], t.pending, e.now
	onlyQuiet := !t.keepsPlainTime() || len(t.stack) < 2
	for ; n < len(ids); n++ {
		if from.quietIn != noFunction && !t.inCode && !e.traits.JudgesStrays {
			n, from, now = e.passQuiet(ids, s.SPs, n, from, now)
		}
		if n == len(ids) || int(ids[n]) >= len(e.blocks) {
			break
		}
		to := e.blocks[ids[n]]
		var sp uint64
		if n < len(s.SPs) {
			sp = s.SPs[n]
			if sp+uint64(to.Stack.Lowest) < e.cpu.floor {
				break
			}
		}
		if e.traits.JudgesStrays && t.isStray(from, to) {
			break
		}
		if to.function != from.quietIn || to.code != event.NoCode || t.inCode {
			if n < len(s.Delays) {
				now = start + uint64(s.Delays[n])
			}
			keepsSP := sp == 0 || n > 0 && s.SPs[n-1] == sp
			if to.function != from.quietIn && (onlyQuiet || !t.branchFast(from, to, sp, now, keepsSP)) {
				break
			}
			if to.code != event.NoCode || t.inCode {
				t.runCodeFast(t.codeAt(to), now)
			}
		}
		now += uint64(to.Instructions)
		from = to
	}
	t.pending = from
	if !e.isTimed {
		e.now = now
	}
	return n
}

// passQuiet passes the steps that only take time. It calls nothing, so all that it needs stays in registers.
func (e *Engine) passQuiet(ids []uint32, sps []uint64, n int, from *Block, now uint64) (int, *Block, uint64) {
	blocks, floor := e.blocks, e.cpu.floor
	for ; uint(n) < uint(len(ids)) && int(ids[n]) < len(blocks); n++ {
		to := blocks[ids[n]]
		if to.function != from.quietIn || to.code != event.NoCode || n < len(sps) && sps[n]+uint64(to.Stack.Lowest) < floor {
			break
		}
		now += uint64(to.Instructions)
		from = to
	}
	return n, from, now
}

// isStray is true of a step to where the block before cannot lead for certain, and of a thread's first use of the FPU.
// A return is checked against its frame later.
func (t *thread) isStray(from, to *Block) bool {
	return to.Address != from.Target && to.Address != from.Next && from.Ending != isa.Return ||
		to.usesFPU && !t.usesFPU && t.firstHandler == 0
}

// isQuietLap reports whether running the lap of a loop again would change nothing but the time.
func (e *Engine) isQuietLap(s *execution.Steps) bool {
	t := e.running
	isLoud := func(id uint32) bool {
		b := e.blocks[id]
		return b.function != t.pending.quietIn || b.quietIn != b.function || t.codeAt(b) != event.NoCode
	}
	return e.mayRunFast() && !e.traits.JudgesStrays && !slices.ContainsFunc(s.Blocks, isLoud)
}
