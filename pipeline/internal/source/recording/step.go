package recording

import (
	"fmt"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"emutrace/qtrace"
)

// step starts a block with all that may come before it: records, exceptions and a context switch.
func (r *replay) step(time uint64, id callstack.BlockID) {
	if r.executed == 0 {
		r.Begin(time)
	}
	r.applyRecords(time)
	r.Now = time
	switch {
	case r.ended:
		r.failInRuns("a block runs after the one that marks the end")
		return
	case id > r.LastBlock():
		r.failInRuns(fmt.Sprintf("it names block %d, but qtrace.static ends at block %d", id, r.LastBlock()))
		return
	}
	r.ended = id == callstack.NoBlock
	next, site := r.Block(id)
	isVector := linux.IsVector(next.Address)
	if site == nil && !r.ended {
		site = r.Locate(id, r.locationOf(next.Address))
		r.describe(id, next)
		if isVector {
			r.Watch(id)
		}
	}
	tookException := r.untilException() == 0 && r.takeExceptions(site, isVector)
	if !tookException && !r.ended {
		last, _ := r.Block(r.Running().Pending)
		if isVector && r.isTracingBlocks() && !linux.IsVector(last.Address) && r.exceptions.err == nil {
			r.failInExceptions(fmt.Sprintf("it lacks the exception that qtrace.bb shows at cycle %d", time))
		}
		r.Branch(site)
	}
	r.Running().Pending = id
	r.Running().Execute(id, 0)
	r.lastStart = time
	r.executed++
}

// describe tells the machine of a block's instructions. The emulator runs each half of a long Thumb one on its own.
func (r *replay) describe(id callstack.BlockID, b isa.Block) {
	size := 4
	if r.isThumb[id] {
		size = 2
	}
	r.Describe(id, func(yield func(int) bool) {
		for range int(b.End()-b.Address) / size {
			if !yield(size) {
				return
			}
		}
	})
}

func (r *replay) locationOf(address uint64) event.Location {
	current := r.tasks.current
	return linux.LocateInSystem(r.names, current.space, current.pid == 0, address)
}

func (r *replay) siteAt(address uint64) *callstack.Site {
	return callstack.NewSite(r.locationOf(address), address)
}

// takeExceptions applies the exceptions that follow the last block, and reports
// whether they have led to the next.
func (r *replay) takeExceptions(next *callstack.Site, isVector bool) (entered bool) {
	for ; r.untilException() == 0 && r.Err() == nil; r.exceptions.advance() {
		e := &r.exceptions.record
		switch {
		case e.Target == 0 && !isVector:
			r.forgetNativeStacks(byTracingOff)
		case entered:
		case e.Index != r.executed || e.Block != r.Running().Pending || e.BlockStart != r.lastStart:
			r.failInExceptions(fmt.Sprintf("it disagrees with qtrace.bb about what ran at cycle %d", r.lastStart))
		case isVector:
			r.Exception(next, uint64(e.Target&^1), r.siteAt)
			r.confirmed = r.lastStart
			entered = true
		}
	}
	return entered
}

// forgetNativeStacks is for when blocks stop being traced, as they can resume anywhere.
func (r *replay) forgetNativeStacks(rule event.Rule) {
	r.Forget(rule)
	if r.Switching() {
		r.CompleteSwitch()
	}
}

func (r *replay) failInRuns(detail string) {
	r.Fail(corrupt(qtrace.RunStream, r.runOffset, fmt.Sprintf("soon after it, at cycle %d, %s", r.Now, detail)))
}

func (r *replay) failInExceptions(detail string) {
	r.Fail(corrupt(qtrace.ExceptionStream, r.exceptions.offset(), detail+"; either may be damaged"))
}
