package stack

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// This file gives a stream that starts inside calls its outer frames. They show only as the calls return, so one pass
// over the stream gathers them for the next.

var byLaterReturn = event.NewRule("a later return shows that this call was open")

// Callers has the returns to callers that began before the stream, by thread and the innermost first.
type Callers map[threadStart][]unseenReturn

// threadStart tells a thread from all others in each pass.
type threadStart struct {
	cpu  uint32
	time uint64
}

type unseenReturn struct{ address, sp uint64 }

// Callers returns those that the engine has met.
func (e *Engine) Callers() Callers { return e.unseen }

// noteUnseenCaller follows a return from a thread's outermost frame.
func (t *thread) noteUnseenCaller(to *Block) {
	const mostCallers = 1 << 10
	if known := t.e.unseen[t.start]; t.start.cpu != 0 && len(known) < mostCallers {
		t.e.unseen[t.start] = append(known, unseenReturn{to.Address, t.e.sp})
	}
}

// beginAt opens the first frame of an empty stack, on those of its callers if they are known.
func (t *thread) beginAt(at *Block, rule event.Rule) {
	e := t.e
	t.start = threadStart{e.cpu.number, e.now}
	callers := e.Config.Callers[t.start]
	if len(callers) == 0 {
		t.pushEntry(at, Reached, rule)
		return
	}
	back := unseenReturn{address: isa.NoAddress}
	for _, caller := range slices.Backward(callers) {
		t.push(e.emptyAt(caller.address), back.address, back.sp, 0, Reached, byLaterReturn)
		back = caller
	}
	t.push(at, back.address, back.sp, 0, Reached, rule)
}
