package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
)

// This file keeps an interpreter's handlers from nesting. They are functions that jump to one another through a table,
// which shows when such a jump comes back to a function whose tail call is still open.

var bySibling = event.NewRule("one handler of an interpreter jumps to the next")

// dispatch follows a tail call through a pointer.
func (t *thread) dispatch(to *Block) {
	e := t.e
	if first := t.startOfCycle(to); first >= 0 {
		for _, f := range t.stack[first:] {
			*event.At(&e.isSibling, f.function) = true
		}
		t.closeFrom(first+1, bySibling)
	}
	if *event.At(&e.isSibling, t.stack.Top().function) {
		*event.At(&e.isSibling, to.ID) = true
		t.replaceTop(to, bySibling)
	} else {
		t.tailCall(to)
	}
	t.stack.Top().isDispatched = true
}

// startOfCycle returns the index of the first frame that is a sibling of a block's function, or -1 if the innermost
// chain of tail calls does not hold that function.
func (t *thread) startOfCycle(to *Block) int {
	start := t.stack.CallStart()
	first := slices.IndexFunc(t.stack[start:], func(f Frame) bool { return f.function == to.ID })
	if first < 0 || !to.IsSingle() || t.stack[start].Role > Called {
		return -1
	}
	first += start
	for first > start && t.stack[first].isDispatched && t.stack[first-1].isDispatched {
		first--
	}
	return first
}
