package job

import (
	"cmp"
	"context"
	"io"
	"math"
	"os"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/execution/stored"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/stack/android"
	"emutrace/pipeline/internal/stack/firmware"
	"emutrace/pipeline/internal/stack/linux"
	"emutrace/pipeline/internal/stack/process"
	"emutrace/pipeline/internal/symbolize"
)

// This file joins the two waists: it runs an input's execution stream through the engine.

// newGuest is the table of guests.
func newGuest(start *execution.Start, names *symbolize.Namer, table *event.Table) (stack.Guest, stack.Traits) {
	switch start.Guest {
	case execution.Firmware:
		return firmware.New(start, names, table)
	case execution.Linux:
		return linux.New(start, names, table)
	case execution.Android:
		return android.New(start, names, table)
	}
	return process.New(start, names, table)
}

// rebuilder is the source of every input that lists instructions.
type rebuilder struct{ *Job }

func (r rebuilder) Read(ctx context.Context, sink event.Sink) error {
	if err := r.judgeMapping(ctx); err != nil {
		return err
	}
	if len(r.copies) == 0 {
		return rebuild(ctx, r.Input, r.Kind.Parse, outlets{events: sink, lender: r.lender})
	}
	return execution.Pipe(func(pipe execution.Sink) error {
		copies := execution.SinkFunc(func(record execution.Record) error {
			if len(r.neededCopies()) == 0 {
				return nil
			}
			return pipe.Write(record)
		})
		return rebuild(ctx, r.Input, r.Kind.Parse, outlets{sink, r.lender, copies})
	}, execution.SinkFunc(r.writeCopies))
}

func (r rebuilder) neededCopies() []execution.Sink {
	if r.rescue != nil && r.rescue.isNeedless.Load() {
		return r.copies[:len(r.copies)-1]
	}
	return r.copies
}

func (r rebuilder) writeCopies(record execution.Record) error {
	for _, sink := range r.neededCopies() {
		if err := sink.Write(record); err != nil {
			return err
		}
	}
	return nil
}

// Rebuild writes the calls in what a parser gives to sink, and closes that.
func Rebuild(ctx context.Context, in *input.Input, parse input.Parser, sink event.Sink) error {
	return rebuild(ctx, in, parse, outlets{events: sink})
}

// outlets are where a pass goes. All but the first may be nil.
type outlets struct {
	events event.Sink
	lender profile.Lender // of the profile that the events go to
	copies execution.Sink // gets the execution stream, with the names that it needs
}

func rebuild(ctx context.Context, in *input.Input, parse input.Parser, to outlets) error {
	names := symbolize.NewNamer(in.Library, in.Table)
	engine := stack.New(ctx,
		stack.Config{Table: in.Table, Names: names, NewGuest: newGuest, Mapped: in.Mapped, Lender: to.lender}, to.events)
	in.Elapsed = engine.Elapsed
	in.Rehearse = rehearse
	var stream execution.Sink = engine
	if to.copies != nil {
		names.Tell(to.copies)
		stream = tee{engine, to.copies}
	}
	finder := &callerFinder{ctx: ctx, in: in, next: stream}
	err := parse(ctx, in, finder)
	if err := cmp.Or(finder.finish(engine), err); err != nil {
		return engine.Abandon(err)
	}
	return engine.Close()
}

// tee gives each record to the engine first, so that the names which it looks up come before it in the copies.
type tee struct{ engine, copies execution.Sink }

func (t tee) Write(r execution.Record) error {
	_, isEnd := r.(*execution.End)
	if err := t.engine.Write(r); err != nil || isEnd || execution.IsName(r) {
		return err
	}
	return t.copies.Write(r)
}

// CopyExecution has the next pass write its execution stream to a sink too. All that is missing after it is the [Job.End].
func (j *Job) CopyExecution(sink execution.Sink) { j.copies = append(j.copies, sink) }

// End returns the last record of the job's execution stream, once that has been read.
func (j *Job) End() *execution.End {
	return &execution.End{Facts: j.Table.Outcome.Facts(), Warnings: j.Warnings}
}

// rehearse rebuilds the calls into a table of its own, and keeps no events.
func rehearse(ctx context.Context, in input.Input, parse input.Parser) (*event.Table, error) {
	in.Library = in.Library.Copy()
	in.Table = new(event.Table)
	in.Progress = func(float64) {}
	in.Mapped = nil
	in.Warnings = nil
	return in.Table, Rebuild(ctx, &in, parse, event.Discard{})
}

// judgeMapping takes a pass over the Java calls alone, as a method's name cannot change once it is in the stream.
func (r rebuilder) judgeMapping(ctx context.Context) error {
	if !r.Kind.ChoosesFrames || r.NoJava || r.Library.Mapping() == nil {
		return nil
	}
	if r.File != nil {
		if err := r.Keep(); err != nil {
			return err
		}
	}
	javaOnly := *r.Input
	javaOnly.NoNative = true
	table, _ := rehearse(ctx, javaOnly, r.Kind.Parse) // the real pass meets any error again
	r.Library.JudgeMapping(table.Methods(), false, r.Table)
	return nil
}

// runWriter writes a stored run, which takes no events.
type runWriter struct {
	event.Discard
	job     *Job
	scratch *os.File
	run     *stored.Writer
}

// NewRunWriter returns the writer of a stored run.
func NewRunWriter(j *Job, scratch *os.File) Writer {
	if j.Settings.Narrows() {
		j.Table.Warn("a stored run is always whole; give the filters to the commands that read it")
	}
	w := &runWriter{job: j, scratch: scratch, run: stored.NewWriter(scratch)}
	j.CopyExecution(w.run)
	return w
}

func (w *runWriter) Finish(out io.Writer) error {
	if err := w.run.Write(w.job.End()); err != nil {
		return err
	}
	_, err := io.Copy(out, io.NewSectionReader(w.scratch, 0, math.MaxInt64))
	return err
}
