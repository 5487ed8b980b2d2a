package callstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"emutrace/pipeline/internal/isa"
	"emutrace/qtrace"
)

// executor is a replay's place in the block stream.
type executor struct {
	blocks     []block
	exceptions cursor[qtrace.Exception]
	executed   uint64 // how many executions there have been
	last       uint32 // the block that is running; 0 while tracing is off
	lastStart  uint64
	ended      bool   // block 0 has marked the final time
	cutOff     bool   // the end of what is trusted has been reached
	confirmed  uint64 // the last time at which an exception agreed with the blocks
	runOffset  int64  // about where in qtrace.bb the executions come from
}

// stretch is a qtrace.Stretch on its way between goroutines.
type stretch struct {
	qtrace.Stretch
	offset int64
	err    error // ends the stream, instead of executions
}

// execute replays the block stream, which another goroutine decodes meanwhile.
func (r *replay) execute(ctx context.Context) error {
	timeline, err := r.Trace.Timeline()
	if err != nil {
		return err
	}
	defer timeline.Close()
	const inFlight = 16
	full, free := make(chan *stretch, inFlight), make(chan *stretch, inFlight)
	for range inFlight {
		free <- new(stretch)
	}
	var decoder errgroup.Group
	decoder.Go(func() error {
		for s := range free {
			s.offset, s.err = timeline.Offset(), timeline.Next(&s.Stretch)
			if full <- s; s.err != nil {
				break
			}
		}
		return nil
	})
	err = r.executeAll(ctx, full, free)
	close(free)
	return cmp.Or(err, decoder.Wait())
}

func (r *replay) executeAll(ctx context.Context, full <-chan *stretch, free chan<- *stretch) error {
	if err := r.loadBlocks(); err != nil {
		return err
	}
	r.exceptions.open(trusted(&r.trust, qtrace.ExceptionStream, r.Trace.Exceptions))
	defer r.exceptions.close()
	for {
		s := <-full
		switch end := r.trust.nativeEnd; {
		case end != 0 && (r.cutOff || r.lastStart+1 >= end || s.err == nil && s.Start >= end || errors.Is(s.err, io.EOF)):
			r.forgetNativeStacks()
			return nil
		case errors.Is(s.err, io.EOF):
			return r.checkEnding(s.offset)
		case s.err != nil:
			return s.err
		}
		r.runOffset = s.offset
		r.executeStretch(ctx, &s.Stretch)
		if err := cmp.Or(ctx.Err(), r.err()); err != nil {
			return err
		}
		r.reportProgress()
		free <- s
	}
}

func (r *replay) loadBlocks() error {
	var static cursor[qtrace.Block]
	defer static.close()
	var arm isa.ARM
	// Growing one slice would take several times the memory.
	const perChunk = 1 << 12
	var chunks [][]isa.Block
	count := 0
	for static.open(r.staticBlocks()); static.more; static.advance() {
		if count%perChunk == 0 {
			chunks = append(chunks, make([]isa.Block, perChunk))
		}
		b, classify := &static.record, arm.Block
		if b.Thumb {
			classify = arm.ThumbBlock
		}
		chunks[count/perChunk][count%perChunk] = classify(uint64(b.Address), b.Code)
		count++
	}
	if static.err != nil {
		return static.err
	}
	r.blocks = make([]block, max(count, 1))
	for i := range count {
		r.blocks[i].Block = chunks[i/perChunk][i%perChunk]
	}
	r.blocks[0].quietIn = nowhere
	return nil
}

func (r *replay) executeStretch(ctx context.Context, s *qtrace.Stretch) {
	perLap := uint64(len(s.Executions))
	end := cmp.Or(r.trust.nativeEnd, never)
	for lap := uint64(0); lap < s.Laps; lap++ {
		start := s.Start + lap*s.Period
		if r.cutOff = start+uint64(s.Executions[perLap-1].Delay) >= end; r.cutOff {
			r.executeLap(start, s.Executions[:slices.IndexFunc(s.Executions, func(e qtrace.Execution) bool { return start+uint64(e.Delay) >= end })])
			return
		}
		r.executeLap(start, s.Executions)
		if s.Laps > 1 && r.out.Err() == nil && !r.switching() && r.isQuiet(s.Executions) {
			// The laps up to the next record can change nothing.
			skipped := min(s.Laps-1-lap, (min(r.nextRecordTime(), end)-start)/s.Period, r.untilException()/perLap)
			skipped -= min(skipped, 1)
			lap += skipped
			r.executed += skipped * perLap
			r.lastStart += skipped * s.Period
		}
		if lap%1024 == 1023 && (ctx.Err() != nil || r.err() != nil) {
			return
		}
	}
}

// isQuiet reports whether a loop stays within one function, without calls.
func (r *replay) isQuiet(lap []qtrace.Execution) bool {
	function := r.blocks[r.last].function
	return !slices.ContainsFunc(lap, func(e qtrace.Execution) bool { return r.blocks[e.Block].quietIn != function })
}

// untilException returns how many more blocks run before the next exception.
func (r *replay) untilException() uint64 {
	if !r.exceptions.more {
		return never
	}
	return r.exceptions.record.Index - min(r.executed, r.exceptions.record.Index)
}

func (r *replay) executeLap(start uint64, executions []qtrace.Execution) {
	for len(executions) > 0 && r.out.Err() == nil {
		if next := r.nextRecordTime(); next > start && r.last != 0 && !r.switching() {
			undisturbed := executions[:min(uint64(len(executions)), r.untilException())]
			executions = executions[r.executeUndisturbed(start, undisturbed, uint32(min(next-start, math.MaxUint32))):]
		}
		if len(executions) > 0 {
			r.step(start+uint64(executions[0].Delay), executions[0].Block)
			executions = executions[1:]
		}
	}
}

// executeUndisturbed stops at the deadline, and at anything unusual, which it
// leaves to step. It returns how many executions it took.
func (r *replay) executeUndisturbed(start uint64, executions []qtrace.Execution, deadline uint32) (n int) {
	t, from := r.running, &r.blocks[r.last]
	for {
		n, from = t.skim(r.blocks, from, executions, n, deadline)
		if n == len(executions) {
			break
		}
		e := executions[n]
		if e.Delay >= deadline || int(e.Block) >= len(r.blocks) {
			break
		}
		to := &r.blocks[e.Block]
		if to.site == nil || from.Ending == isa.StackSwitch || isVector(to.Address) {
			break
		}
		r.now = start + uint64(e.Delay)
		r.follow(t, from, to.site)
		from = to
		n++
	}
	if n > 0 {
		r.last, r.lastStart = executions[n-1].Block, start+uint64(executions[n-1].Delay)
		r.executed += uint64(n)
	}
	return n
}

// checkEnding makes sure that the streams end together, at the final time.
func (r *replay) checkEnding(offset int64) error {
	switch {
	case r.executed <= 1 && (r.ended || r.executed == 0):
		return ErrNeverTraced
	case !r.ended:
		return corrupt(qtrace.RunStream, offset, "its last block is not the one that marks the end")
	case r.exceptions.more && r.exceptions.record.Target != 0:
		return corrupt(qtrace.ExceptionStream, r.exceptions.offset(), "an exception comes after the last block in qtrace.bb")
	case r.processes.more:
		return corrupt(qtrace.ProcessStream, r.processes.offset(), "a record is later than the end of qtrace.bb")
	case r.methods.more:
		return corrupt(qtrace.MethodStream, r.methods.offset(), "a record is later than the end of qtrace.bb")
	}
	return nil
}

func corrupt(s qtrace.Stream, offset int64, detail string) error {
	return &qtrace.StreamError{Stream: s, Offset: offset, Err: qtrace.ErrCorrupt, Detail: detail}
}

func (r *replay) failInRuns(detail string) {
	r.out.Fail(corrupt(qtrace.RunStream, r.runOffset, fmt.Sprintf("soon after it, at cycle %d, %s", r.now, detail)))
}
