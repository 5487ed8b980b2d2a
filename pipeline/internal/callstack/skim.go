package callstack

import (
	"emutrace/pipeline/internal/isa"
	"emutrace/qtrace"
)

// skim is the hot loop. From index n it passes over the executions that show
// nothing: those that stay in their function, and plain calls and returns inside
// the interpreter. It returns the index of the first other one, and the block
// before that. It calls nothing, so that its variables stay in registers.
func (t *thread) skim(blocks []block, from *block, executions []qtrace.Execution, n int, deadline uint32) (int, *block) {
	for ; uint(n) < uint(len(executions)); n++ {
		e := executions[n]
		if e.Delay >= deadline || int(e.Block) >= len(blocks) {
			break
		}
		to := &blocks[e.Block]
		if to.function == from.quietIn {
			from = to
			continue
		}
		depth := len(t.stack)
		if depth < 2 || to.site == nil {
			break
		}
		switch top := &t.stack[depth-1]; {
		case to.function == from.function && to.Address == from.End() && !to.site.entry:
			// The branch was not taken.
		case !t.interpreting:
			return n, from
		case from.Ending == isa.Return && top.returnTo == to.Address && top.tails == 0 && top.shownAt == hidden &&
			t.stack[depth-2].function == to.function:
			t.stack, t.base = t.stack[:depth-1], min(t.base, depth-1)
		case from.Ending == isa.Call && to.function != from.function && to.Address != from.End() && !to.site.kernel && depth < cap(t.stack):
			t.stack = t.stack[:depth+1]
			t.stack[depth] = frame{site: to.site, returnTo: from.Link(), function: to.function, shownAt: hidden, role: called}
		default:
			return n, from
		}
		from = to
	}
	return n, from
}
