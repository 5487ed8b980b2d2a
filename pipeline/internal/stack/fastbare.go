package stack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file is the fast path for steps that have only their times, as the Android emulator's do.

// takeBare is takeFast for those.
func (t *thread) takeBare(ids, delays []uint32, start uint64, n int) int {
	blocks, from := t.e.blocks, t.pending
	onlyQuiet := !t.keepsPlainTime() || len(t.stack) < 2
	if t.interpreting && len(t.shown) <= t.floor && !onlyQuiet {
		return t.takeHidden(ids, n)
	}
	for ; uint(n) < uint(len(ids)) && int(ids[n]) < len(blocks); n++ {
		to := blocks[ids[n]]
		if to.function != from.quietIn && (onlyQuiet || !t.branchFast(from, to, 0, start+uint64(delays[n]), true)) {
			break
		}
		from = to
	}
	t.pending = from
	return n
}

// takeHidden is takeBare inside an interpreter. Its native frames are not shown, so they need no events and no times,
// and the commonest branches are followed with no call.
func (t *thread) takeHidden(ids []uint32, n int) int {
	blocks, from := t.e.blocks, t.pending
	lowest, room := max(2, t.base), min(cap(t.stack), event.MaxDepth/2)
steps:
	for ; uint(n) < uint(len(ids)) && int(ids[n]) < len(blocks); n++ {
		to := blocks[ids[n]]
		switch {
		case to.function == from.quietIn:
		case to.function == 0 || to.Address == from.End():
			break steps
		case from.Ending == isa.Return:
			first := t.stack.CallStart()
			if first < lowest || !t.stack.returnsPlainly(first, to, 0) {
				break steps
			}
			t.stack = t.stack[:first]
		case from.Ending == isa.Call:
			if !to.isPlainCallee || to.Kernel || len(t.stack) >= room {
				break steps
			}
			t.stack = t.stack[:len(t.stack)+1]
			t.stack.Top().fill(to, from.Link(), 0, 0, Called)
		case from.jumpsThroughPointer() && !from.Binds && t.stack.Top().isJumpThroughTable(to, 0):
		default:
			if !t.branchFast(from, to, 0, 0, true) {
				break steps
			}
		}
		from = to
	}
	t.pending = from
	return n
}
