package callstack

import (
	"fmt"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/qtrace"
)

// The vectors of the exceptions that come between two instructions, so that
// the last block has run to its end and its branch is already taken.
const (
	prefetchAbortVector = naming.VectorPage + 0x0c
	interruptVector     = naming.VectorPage + 0x18
	fastInterruptVector = naming.VectorPage + 0x1c
)

func isVector(address uint64) bool { return address&^0x1f == naming.VectorPage }

// step starts a block with all that may come before it: records, exceptions and
// a context switch.
func (r *replay) step(time uint64, number uint32) {
	if r.executed == 0 {
		r.table.Start, r.since, r.now = time, time, time
	}
	r.applyRecords(time)
	r.now = time
	switch {
	case r.ended:
		r.failInRuns("a block runs after the one that marks the end")
		return
	case int(number) >= len(r.blocks):
		r.failInRuns(fmt.Sprintf("it names block %d, but qtrace.static ends at block %d", number, len(r.blocks)-1))
		return
	}
	to := &r.blocks[number]
	if r.ended = number == 0; !r.ended && to.site == nil {
		to.locate(r.siteAt(to.Address))
	}
	if !r.takeExceptions(to) && !r.ended {
		if r.last != 0 && isVector(to.Address) && !isVector(r.blocks[r.last].Address) && r.exceptions.err == nil {
			r.out.Fail(corrupt(qtrace.ExceptionStream, r.exceptions.offset(),
				fmt.Sprintf("it lacks the exception that qtrace.bb shows at cycle %d; either may be damaged", time)))
		}
		r.branch(to.site)
	}
	r.last, r.lastStart = number, time
	r.executed++
}

func (r *replay) siteAt(address uint64) *site {
	current := r.tasks.current
	return newSite(r.names.LocateInSystem(current.space, current.pid == 0, address), address)
}

// takeExceptions applies the exceptions that follow the last block, and reports
// whether they have led to the next.
func (r *replay) takeExceptions(next *block) (entered bool) {
	for ; r.untilException() == 0 && r.out.Err() == nil; r.exceptions.advance() {
		e := &r.exceptions.record
		switch {
		case e.Target == 0 && !isVector(next.Address):
			r.forgetNativeStacks()
		case entered:
		case e.Index != r.executed || e.Block != r.last || e.BlockStart != r.lastStart:
			r.out.Fail(corrupt(qtrace.ExceptionStream, r.exceptions.offset(),
				fmt.Sprintf("it disagrees with qtrace.bb about what ran at cycle %d; either may be damaged", r.lastStart)))
		case isVector(next.Address):
			resume := uint64(e.Target &^ 1)
			if next.Address == prefetchAbortVector || next.Address == interruptVector || next.Address == fastInterruptVector {
				r.branch(r.siteAt(resume))
			}
			r.interrupt(r.running, resume, next.site, reached)
			entered, r.confirmed = true, r.lastStart
		}
	}
	return entered
}

// forgetNativeStacks is for when tracing is switched off: it resumes anywhere.
func (r *replay) forgetNativeStacks() {
	r.settle(r.running)
	for _, t := range r.threads {
		r.popTo(t, 0, event.Exit)
		t.lastBlock, t.newProgram = 0, false
	}
	r.last = 0
	if r.switching() {
		r.takeCPU()
	}
}

// branch follows the last block's branch, on whichever thread it lands.
func (r *replay) branch(to *site) {
	from := &r.blocks[r.last]
	switchesStack := r.last != 0 && from.site.kernel && to.address != from.End() &&
		(from.Ending == isa.StackSwitch || from.Ending == isa.Return && from.site.Name == "__switch_to")
	switch {
	case r.switching() && (switchesStack || from.Ending == isa.ExceptionReturn && !to.kernel):
		r.takeCPU()
	case r.switching() && (!to.kernel || !from.site.kernel):
		// No kernel code did the switch, so each thread keeps its own pending branch.
		r.running.lastBlock = r.last
		r.takeCPU()
		from, r.running.lastBlock = &r.blocks[r.running.lastBlock], 0
	case switchesStack:
		// Early in a boot switches have no record, so whose stack this is cannot be known.
		r.forgetKernel(r.running)
		from = &r.blocks[0]
	}
	r.follow(r.running, from, to)
}
