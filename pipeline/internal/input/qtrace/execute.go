package qtrace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"emutrace/pipeline/internal/execution"
	"emutrace/qtrace"
)

// executor is a replay's place in the block stream.
type executor struct {
	exceptions cursor[qtrace.Exception]
	executed   uint64 // how many executions there have been
	lastStart  uint64
	ended      bool   // block 0 has marked the final time
	cutOff     bool   // the end of what is trusted has been reached
	confirmed  uint64 // the last time at which an exception agreed with the blocks
	runOffset  int64  // about where in qtrace.bb the executions come from
	lastBlock  uint32 // 0 after a gap
	blocks     []staticBlock
	code       []byte
	states     []blockState
	steps      execution.Steps
}

// stretch is a qtrace.Stretch on its way between goroutines.
type stretch struct {
	qtrace.Stretch
	offset int64
	err    error // ends the stream, instead of executions
}

// execute replays the block stream, which another goroutine decodes meanwhile.
func (r *replay) execute(ctx context.Context) error {
	if err := r.loadBlocks(); err != nil {
		return err
	}
	timeline, err := r.trace.Timeline()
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
		timeline.Familiar = make([]bool, len(r.states))
		for s := range free {
			s.offset = timeline.Offset()
			s.err = timeline.Next(&s.Stretch)
			r.befriend(s, timeline.Familiar)
			full <- s
			if s.err != nil {
				break
			}
		}
		return nil
	})
	err = r.executeAll(ctx, full, free)
	close(free)
	return cmp.Or(err, decoder.Wait())
}

// befriend makes the blocks that have run familiar, all but the vectors.
func (r *replay) befriend(s *stretch, familiar []bool) {
	for _, delay := range s.Unfamiliar {
		i, hasRun := slices.BinarySearch(s.Delays, delay)
		if hasRun && s.Blocks[i] != 0 && int(s.Blocks[i]) < len(familiar) {
			familiar[s.Blocks[i]] = !isVector(uint64(r.blocks[s.Blocks[i]].address))
		}
	}
}

func (r *replay) executeAll(ctx context.Context, full <-chan *stretch, free chan<- *stretch) error {
	r.exceptions = openTrusted(&r.trust, qtrace.ExceptionStream, r.trace.Exceptions)
	defer r.exceptions.close()
	for {
		s := <-full
		end := r.trust.nativeEnd
		isPastEnd := r.cutOff || r.lastStart+1 >= end || s.err == nil && s.Start >= end
		switch {
		case end != 0 && (isPastEnd || errors.Is(s.err, io.EOF)):
			r.Note(execution.Note{Kind: execution.Gap, Value: 1})
			return nil
		case errors.Is(s.err, io.EOF):
			return r.checkEnding(s.offset)
		case s.err != nil:
			return s.err
		}
		r.runOffset = s.offset
		r.executeStretch(ctx, s)
		if err := cmp.Or(ctx.Err(), r.err()); err != nil {
			return err
		}
		r.reportProgress()
		free <- s
	}
}

func (r *replay) executeStretch(ctx context.Context, s *stretch) {
	perLap := uint64(len(s.Blocks))
	end := cmp.Or(r.trust.nativeEnd, never)
	needsLook := func(id uint32) bool { return r.states[id] != ordinary }
	for lap := uint64(0); lap < s.Laps && ctx.Err() == nil && r.err() == nil; lap++ {
		start := s.Start + lap*s.Period
		trusted := countBefore(end, start, s.Delays)
		r.executeLap(start, s.Blocks[:trusted], s.Delays[:trusted], s.Unfamiliar)
		if trusted < len(s.Blocks) {
			r.cutOff = true
			return
		}
		if s.Laps == 1 || r.Err() != nil || slices.ContainsFunc(s.Blocks, needsLook) {
			continue
		}
		// These are the further laps that end before the next record or exception.
		inTime := max((min(r.nextRecordTime(), end)-start)/s.Period, 1) - 1
		if laps := min(s.Laps-1-lap, inTime, r.untilException()/perLap); laps > 0 {
			r.writeSteps(s.Blocks, s.Delays, start+s.Period, laps-1, s.Period)
			lap += laps
		}
	}
}

func countBefore(time, start uint64, delays []uint32) int {
	limit := uint32(min(time-min(time, start), math.MaxUint32))
	if delays[len(delays)-1] < limit {
		return len(delays)
	}
	// A search in order reads only what the engine is about to, which a binary one does not.
	const stride = 16
	count := 0
	for count+stride < len(delays) && delays[count+stride] < limit {
		count += stride
	}
	for count < len(delays) && delays[count] < limit {
		count++
	}
	return count
}

// untilException returns how many more blocks run before the next exception.
func (r *replay) untilException() uint64 {
	if !r.exceptions.more {
		return never
	}
	return r.exceptions.record.Index - min(r.executed, r.exceptions.record.Index)
}

func (r *replay) executeLap(start uint64, blocks, delays, unfamiliar []uint32) {
	for len(blocks) > 0 && r.Err() == nil {
		for len(unfamiliar) > 0 && unfamiliar[0] <= delays[0] {
			unfamiliar = unfamiliar[1:]
		}
		n := 1
		runs := r.prepare(start+uint64(delays[0]), blocks[0])
		// After a fault, the last start must be that of the step at fault.
		if runs && r.Err() == nil {
			deadline := r.nextRecordTime()
			if len(unfamiliar) > 0 {
				deadline = min(deadline, start+uint64(unfamiliar[0]))
			}
			n = countBefore(deadline, start, delays[:max(min(uint64(len(delays)), r.untilException()), 1)])
		}
		if runs {
			r.writeSteps(blocks[:n], delays[:n], start, 0, 0)
		}
		blocks, delays = blocks[n:], delays[n:]
	}
}

// writeSteps writes a lap and its repeats. It sets the record's fields one by one, as copying one is measurably slower.
func (r *replay) writeSteps(blocks, delays []uint32, start, repeats, period uint64) {
	last := len(blocks) - 1
	r.executed += uint64(len(blocks)) * (repeats + 1)
	r.lastBlock = blocks[last]
	r.lastStart = start + repeats*period + uint64(delays[last])
	s := &r.steps
	s.CPU = onlyCPU
	s.Blocks = blocks
	s.Delays = delays
	s.Start = start
	s.Repeats = repeats
	s.Period = period
	r.Write(s)
}

// checkEnding makes sure that the streams end together, at the final time.
func (r *replay) checkEnding(offset int64) error {
	switch {
	case r.executed <= 1 && (r.ended || r.executed == 0):
		return ErrNeverTraced
	case !r.ended:
		return corrupt(qtrace.RunStream, offset, "its last block is not the one that marks the end")
	case r.exceptions.more && r.exceptions.record.Target != 0:
		return corrupt(qtrace.ExceptionStream, r.exceptions.offset(),
			"an exception comes after the last block in qtrace.bb")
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
