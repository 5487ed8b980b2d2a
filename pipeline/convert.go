// Package pipeline turns emulator traces into call stacks. It is everything
// that the emutrace command does, as functions.
//
// Inputs are only read. An output appears whole or not at all, also when the
// context is cancelled, and its bytes depend only on the input and the options.
package pipeline

import (
	"context"
	"errors"
	"fmt"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// Summary describes the calls that a job found.
type Summary struct {
	Threads  int    `json:"threads"`
	Methods  int    `json:"methods"`
	Calls    uint64 `json:"calls"`
	Duration uint64 `json:"duration"` // wall time, in Unit
	Unit     string `json:"unit"`     // "cycles", "instructions" or "microseconds"
	// UnnamedPercent is the share of thread time spent in code that has no name.
	UnnamedPercent float64  `json:"unnamed_percent"`
	Warnings       []string `json:"warnings,omitempty"`
}

// String returns the summary as one line, without the warnings.
func (s Summary) String() string {
	return fmt.Sprintf("%s of %s on %s, over %s %s", words.Count(s.Calls, "call"),
		words.Count(s.Methods, "method"), words.Count(s.Threads, "thread"), words.Number(s.Duration), s.Unit)
}

// Convert rebuilds the calls in the trace at input, and writes them to the file
// output. An error in the options or arguments is a [*UsageError].
func Convert(ctx context.Context, input, output string, o Options) (Summary, error) {
	if err := o.check(); err != nil {
		return Summary{}, err
	}
	out, format := newOutput(output, &o), formatOf(o.Format, output)
	if err := out.check(format.binary, inputFiles(input, o.Symbols)); err != nil {
		return Summary{}, err
	}
	o.SpoolDir = out.spoolDir(&o)
	src, err := openSource(ctx, input, &o)
	if err != nil {
		return Summary{}, err
	}
	defer src.close()
	return src.convert(ctx, format, out)
}

func (s *source) convert(ctx context.Context, format *outputFormat, out output) (Summary, error) {
	scratch, err := spool.New(s.options.SpoolDir)
	if err != nil {
		return Summary{}, err
	}
	defer scratch.Close()
	w := format.newWriter(s.table, scratch, s.options)
	tally, err := s.stream(ctx, w)
	if err != nil {
		return Summary{}, err
	}
	format.warnOfDepth(s.table, tally.Deepest)
	if err := out.write(ctx, w.Finish); err != nil {
		return Summary{}, err
	}
	return summarize(s.table, tally), nil
}

// stream runs the source through the view's filters into sink.
func (s *source) stream(ctx context.Context, sink event.Sink) (*shape.Tally, error) {
	tally := &shape.Tally{Next: sink, Table: s.table}
	err := event.Pipe(ctx, func(ctx context.Context, pipe event.Sink) error {
		filtered, err := s.options.filters(s.table, pipe)
		if err != nil {
			return err
		}
		if frames := s.options.Frames; s.File != nil && (frames == JavaFrames || frames == NativeFrames) {
			filtered = shape.SelectJava(filtered, s.table, frames == JavaFrames)
		}
		return s.describe(s.offerSalvage(s.kind.read(ctx, s, filtered)))
	}, tally)
	switch {
	case err != nil || tally.Calls > 0:
		return tally, err
	case s.options.narrows():
		return nil, s.describe(errors.New("no calls are left after the filters; 'emutrace info' shows its threads and its length"))
	}
	return nil, s.describe(errors.New("it holds no calls"))
}

func summarize(table *event.Table, tally *shape.Tally) Summary {
	return Summary{
		Threads: tally.Threads, Methods: tally.Methods, Calls: tally.Calls,
		Duration: table.End - table.Start, Unit: string(table.Unit),
		UnnamedPercent: words.Percent(tally.Unnamed, tally.Time),
		Warnings:       table.Warnings(),
	}
}
