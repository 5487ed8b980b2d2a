package recording

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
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
	isThumb    []bool // by block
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
			s.offset = timeline.Offset()
			s.err = timeline.Next(&s.Stretch)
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

func (r *replay) executeAll(ctx context.Context, full <-chan *stretch, free chan<- *stretch) error {
	if err := r.loadBlocks(); err != nil {
		return err
	}
	r.exceptions = openTrusted(&r.trust, qtrace.ExceptionStream, r.Trace.Exceptions)
	defer r.exceptions.close()
	for {
		s := <-full
		end := r.trust.nativeEnd
		isPastEnd := r.cutOff || r.lastStart+1 >= end || s.err == nil && s.Start >= end
		switch {
		case end != 0 && (isPastEnd || errors.Is(s.err, io.EOF)):
			r.forgetNativeStacks(byDamage)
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

// loadBlocks gives each block its number in the recording as its id. Block 0, which is empty, is NoBlock.
func (r *replay) loadBlocks() error {
	static := r.staticBlocks()
	defer static.close()
	var decoder isa.Decoder
	// Growing one slice would take several times the memory.
	const perChunk = 1 << 12
	var chunks []*[perChunk]isa.Block
	var code []byte
	count := 0
	for ; static.more; static.advance() {
		if count%perChunk == 0 {
			chunks = append(chunks, new([perChunk]isa.Block))
		}
		b := &static.record
		set := isa.ARM
		if b.Thumb {
			set = isa.Thumb
		}
		code = appendCode(code[:0], b)
		chunks[count/perChunk][count%perChunk] = decoder.Decode(set, uint64(b.Address), code).Block
		r.isThumb = append(r.isThumb, b.Thumb)
		count++
	}
	r.Reserve(count)
	for i := 1; i < count; i++ {
		r.Define(chunks[i/perChunk][i%perChunk])
	}
	return static.err
}

// appendCode appends a block's instructions as they lay in memory.
func appendCode(code []byte, b *qtrace.Block) []byte {
	for _, word := range b.Code {
		if b.Thumb {
			code = binary.LittleEndian.AppendUint16(code, uint16(word))
		} else {
			code = binary.LittleEndian.AppendUint32(code, word)
		}
	}
	return code
}

func (r *replay) executeStretch(ctx context.Context, s *qtrace.Stretch) {
	// The two types have the same fields, which the conversion checks, so nothing needs to be copied.
	steps := unsafe.Slice((*callstack.Step)(&s.Executions[0]), len(s.Executions))
	perLap := uint64(len(steps))
	end := cmp.Or(r.trust.nativeEnd, never)
	for lap := uint64(0); lap < s.Laps; lap++ {
		start := s.Start + lap*s.Period
		isPastEnd := func(step callstack.Step) bool { return start+uint64(step.Delay) >= end }
		if isPastEnd(steps[perLap-1]) {
			r.cutOff = true
			r.executeLap(start, steps[:slices.IndexFunc(steps, isPastEnd)])
			return
		}
		r.executeLap(start, steps)
		if s.Laps > 1 && r.Err() == nil && !r.Switching() {
			// The lap before the next record or exception is run step by step.
			undisturbed := min(s.Laps-1-lap, (min(r.nextRecordTime(), end)-start)/s.Period, r.untilException()/perLap)
			if undisturbed > 1 && r.Repeat(steps, undisturbed-1, s.Period) {
				lap += undisturbed - 1
				r.executed += (undisturbed - 1) * perLap
				r.lastStart = r.Now
			}
		}
		if lap%1024 == 1023 && (ctx.Err() != nil || r.err() != nil) {
			return
		}
	}
}

// untilException returns how many more blocks run before the next exception.
func (r *replay) untilException() uint64 {
	if !r.exceptions.more {
		return never
	}
	return r.exceptions.record.Index - min(r.executed, r.exceptions.record.Index)
}

// executeLap leaves to the machine all steps that no record, exception or switch comes before.
func (r *replay) executeLap(start uint64, steps []callstack.Step) {
	for len(steps) > 0 && r.Err() == nil {
		if next := r.nextRecordTime(); next > start && r.isTracingBlocks() && !r.Switching() {
			batch := callstack.Batch{Start: start, Steps: steps[:min(uint64(len(steps)), r.untilException())]}
			if taken := r.Run(&batch, uint32(min(next-start, callstack.NoDeadline))); taken > 0 {
				r.executed += uint64(taken)
				r.lastStart = r.Now
				steps = steps[taken:]
			}
		}
		if len(steps) > 0 {
			r.step(start+uint64(steps[0].Delay), steps[0].Block)
			steps = steps[1:]
		}
	}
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
