package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/formats/listing"
	"emutrace/qtrace"
)

// DumpOptions are the settings of [Dump]. Stream and StackAt exclude each other.
type DumpOptions struct {
	Options

	Stream  string  // if not "", print the records of this one of [DumpStreams]
	StackAt *uint64 // if not nil, print every thread's stack at this wall time
}

// DumpStreams lists the streams of a recording that [Dump] can print.
func DumpStreams() []string { return []string{"bb", "exc", "pid", "method", "static"} }

// Dump writes the entries and exits of the trace at input as text. For a raw
// stream, the summary has only warnings.
func Dump(ctx context.Context, input, output string, o DumpOptions) (Summary, error) {
	if o.Stream != "" && (o.StackAt != nil || o.narrows()) {
		return Summary{}, &UsageError{"--stream prints raw records, so --stack-at and filters do not apply"}
	}
	if err := checkChoice("--stream", o.Stream, DumpStreams()...); err != nil {
		return Summary{}, err
	}
	out := newOutput(output, &o.Options)
	if output == Stdio && o.StackAt == nil {
		o.Progress = nil // it would be drawn among the lines
	}
	src, err := begin(ctx, input, out, false, &o.Options)
	if err != nil {
		return Summary{}, err
	}
	defer src.close()
	if src.kind.sampled {
		return Summary{}, src.describe(errNoTimeline("'emutrace dump'"))
	}
	err = out.write(ctx, func(w io.Writer) error {
		switch {
		case o.Stream != "":
			return src.dumpStream(w, o.Stream)
		case o.StackAt == nil:
			src.namesThreadsAtOnce = true
			return src.stream(ctx, listing.NewCalls(w, src.table), 0)
		}
		stacks := &listing.Stacks{Table: src.table, At: *o.StackAt}
		if err := src.stream(ctx, stacks, 0); err != nil {
			return err
		}
		if t := src.table; stacks.At < t.Start || stacks.At > t.End {
			return src.describe(fmt.Errorf("--stack-at %d is outside the trace, which runs from %d to %d", stacks.At, t.Start, t.End))
		}
		return stacks.Print(w)
	})
	return src.summary(), err
}

func (s *source) dumpStream(w io.Writer, name string) error {
	if s.Streams == nil {
		return s.describe(errors.New("only an emulator recording has streams"))
	}
	trace, err := s.openRecording()
	if err != nil {
		return s.describe(err)
	}
	out := bufio.NewWriterSize(w, 1<<16)
	err = eachRecord(trace, qtrace.Stream("qtrace."+name), func(record fmt.Stringer) error {
		_, err := fmt.Fprintln(out, record)
		return err
	})
	if _, damaged := errors.AsType[*qtrace.StreamError](err); damaged && s.options.Salvage {
		s.table.Warn(err.Error())
		err = nil
	} else if damaged {
		err = s.describe(s.offerSalvage(err))
	}
	return cmp.Or(err, out.Flush())
}
