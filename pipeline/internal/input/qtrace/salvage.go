package qtrace

import (
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/words"
	"emutrace/qtrace"
)

// trust says how much of a damaged recording to use. The zero trust takes all,
// and makes any damage an error.
type trust struct {
	reaches map[qtrace.Stream]reach // of the damaged streams
	// nativeEnd, if not 0, is the first cycle at which blocks are not replayed.
	nativeEnd uint64
}

// reach is the part of a stream that is believed.
type reach struct {
	records int
	time    uint64 // of the last
	cause   error
}

func (t *trust) lost(s qtrace.Stream) bool { return t.reaches[s].cause != nil }

// measure reads a stream up to a time, and notes its reach if it is damaged.
// Garbage can pass for a few records before it shows, so those go too.
func measure[R qtrace.Record](
	t *trust, s qtrace.Stream, until uint64, open func() (*qtrace.Reader[R], error), timeOf func(R) uint64,
) error {
	const suspect = 16
	var times [suspect + 1]uint64
	count := 0
	reader, err := open()
	if err == nil {
		err = reader.Each(func(record R) error {
			if timeOf(record) > until {
				return corrupt(s, reader.Offset(), "a record is later than the end of qtrace.bb")
			}
			count++
			times[count%len(times)] = timeOf(record)
			return nil
		})
	}
	if !IsDamage(err) {
		return err
	}
	if !errors.Is(err, qtrace.ErrCutShort) && s != qtrace.StaticStream {
		count = max(count-suspect, 0)
	}
	t.reaches[s] = reach{count, times[count%len(times)], err}
	return nil
}

// IsDamage reports whether salvaging can get past an error.
func IsDamage(err error) bool {
	_, inStream := errors.AsType[*qtrace.StreamError](err)
	return inStream && !errors.Is(err, qtrace.ErrVersion) && !errors.Is(err, context.Canceled) ||
		errors.Is(err, io.ErrUnexpectedEOF)
}

func (rec *recording) measureRecords(until uint64) error {
	err := measure(&rec.trust, qtrace.ProcessStream, until, rec.trace.Processes,
		func(r qtrace.ProcessRecord) uint64 { return r.Time })
	if err == nil && rec.java && rec.trace.Has(qtrace.MethodStream) {
		err = measure(&rec.trust, qtrace.MethodStream, until, rec.trace.Methods,
			func(r qtrace.MethodRecord) uint64 { return r.Time })
	}
	if rec.trust.lost(qtrace.ProcessStream) {
		// Past that, nothing says which thread a block belongs to.
		rec.trust.nativeEnd = max(rec.trust.reaches[qtrace.ProcessStream].time, 1)
	}
	return err
}

// assess finds out how far each stream can be trusted, and says so.
func (rec *recording) assess(ctx context.Context, outcome *ending.Log) error {
	t := &rec.trust
	t.reaches = map[qtrace.Stream]reach{}
	err := rec.measureRecords(never)
	if err == nil && rec.native {
		err = rec.assessBlocks(ctx)
	}
	for _, s := range []qtrace.Stream{
		qtrace.StaticStream, qtrace.RunStream, qtrace.ExceptionStream, qtrace.ProcessStream, qtrace.MethodStream,
	} {
		switch r := t.reaches[s]; {
		case r.cause == nil:
		case r.records == 0:
			outcome.Cut(fmt.Sprintf("%v; nothing of it is left", r.cause))
		case s == qtrace.StaticStream:
			outcome.Cut(fmt.Sprintf("%v; it reaches block %s", r.cause, words.Number(r.records-1)))
		default:
			outcome.Cut(fmt.Sprintf("%v; it reaches cycle %s", r.cause, words.Number(r.time)))
		}
	}
	if rec.native && t.nativeEnd > 1 {
		outcome.Cut(fmt.Sprintf("salvaged native and kernel frames up to cycle %s; later ones are lost",
			words.Number(t.nativeEnd-1)))
	} else if rec.native && t.nativeEnd == 1 {
		outcome.Cut("native and kernel frames are lost")
	}
	if t.lost(qtrace.MethodStream) {
		outcome.Cut(fmt.Sprintf("salvaged Java frames up to cycle %s; later ones are lost",
			words.Number(t.reaches[qtrace.MethodStream].time)))
	}
	return err
}

// assessBlocks makes a dry run, as damage to blocks often shows
// only when they disagree with the next exception.
func (rec *recording) assessBlocks(ctx context.Context) error {
	t := &rec.trust
	err := errors.Join(
		measure(t, qtrace.StaticStream, never, rec.trace.Blocks, func(qtrace.Block) uint64 { return 0 }),
		measure(t, qtrace.RunStream, never, rec.trace.Runs, func(r qtrace.Run) uint64 { return r.Start }),
		measure(t, qtrace.ExceptionStream, never, rec.trace.Exceptions,
			func(e qtrace.Exception) uint64 { return e.Time }))
	if err != nil {
		return err
	}
	r := rec.newReplay(func(float64) {}, execution.Discard)
	err = r.play(ctx)
	failure, _ := errors.AsType[*qtrace.StreamError](err)
	if !IsDamage(err) || failure == nil {
		return err
	}
	if failure.Stream == qtrace.ProcessStream || failure.Stream == qtrace.MethodStream {
		if err := rec.measureRecords(r.lastStart); err != nil || r.ended {
			return err
		}
	}
	blocksAreSound := !t.lost(qtrace.RunStream) || errors.Is(t.reaches[qtrace.RunStream].cause, qtrace.ErrCutShort)
	ranOut := errors.Is(err, qtrace.ErrCutShort) || t.lost(qtrace.ExceptionStream) && !r.exceptions.more
	t.nativeEnd = r.confirmed + 1
	if blocksAreSound && ranOut {
		t.nativeEnd = max(r.lastStart, 1)
	}
	if !t.lost(failure.Stream) && !t.lost(qtrace.StaticStream) && !t.lost(qtrace.RunStream) {
		t.reaches[failure.Stream] = reach{records: allRecords, time: t.nativeEnd - 1, cause: err}
	}
	return nil
}
