// Package pipeline turns emulator traces into call stacks. It is everything
// that the emutrace command does, as functions.
//
// Inputs are only read. An output appears whole or not at all, also when the
// context is cancelled, and its bytes depend only on the input and the options.
package pipeline

import (
	"context"
	"io"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/spool"
)

// Convert rebuilds the calls in the trace at input, and writes them to the file
// output. An error in the options or arguments is a [*UsageError].
func Convert(ctx context.Context, input, output string, o Options) (Summary, error) {
	if err := checkExtension(o.Format, output); err != nil {
		return Summary{}, err
	}
	out, format := newOutput(output, &o), formatOf(o.Format, output)
	src, err := begin(ctx, input, out, format.binary, &o)
	if err != nil {
		return Summary{}, err
	}
	defer src.close()
	return src.convert(ctx, format, out)
}

// begin checks a job's options and output, and opens its source.
func begin(ctx context.Context, input string, out output, binary bool, o *Options) (*source, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	out.noteInput(input, o)
	if err := out.check(binary); err != nil {
		return nil, err
	}
	o.SpoolDir = out.spoolDir(o)
	return openSource(ctx, input, o, naming.Sharing{Read: out.read, Unpacker: o.unpacker})
}

func (s *source) convert(ctx context.Context, format *outputFormat, out output) (Summary, error) {
	if s.kind.sampled && format.timeline {
		return Summary{}, s.describe(errNoTimeline("--format " + string(format.name)))
	}
	scratch, err := spool.New(s.options.SpoolDir)
	if err != nil {
		return Summary{}, err
	}
	defer scratch.Close()
	w := format.newWriter(s, scratch)
	megahertz := s.options.CPUMHz
	if format.ownClock {
		megahertz = 0
	}
	if err := s.stream(ctx, w, megahertz); err != nil {
		return Summary{}, err
	}
	format.warnOfDepth(s.table, s.tally.Deepest)
	content := w.Finish
	if format.gzipped && archive.TrimCompression(out.Path) == out.Path {
		content = func(file io.Writer) error { return archive.Compress(".gz", file, w.Finish) }
	}
	if err := out.write(ctx, content); err != nil {
		return Summary{}, err
	}
	return s.summary(), nil
}
