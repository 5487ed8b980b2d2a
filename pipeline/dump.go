package pipeline

import (
	"cmp"
	"context"
	"io"

	"emutrace/pipeline/internal/dump"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/source/recording"
)

// DumpOptions are the settings of [Dump]. Stream, StackAt and Explain exclude each other.
type DumpOptions struct {
	Options

	Stream  string  // if not "", print the records of this one of [DumpStreams]
	StackAt *uint64 // if not nil, print every thread's stack at this wall time
	Explain bool    // give each entry and exit with the rule that made it
}

// DumpStreams lists the streams of a recording that [Dump] can print.
func DumpStreams() []string { return recording.StreamNames() }

// Dump writes the entries and exits of the trace at input as text. For a raw
// stream, the summary has only warnings.
func Dump(ctx context.Context, input, output string, o DumpOptions) (Summary, error) {
	if err := o.check(); err != nil {
		return Summary{}, err
	}
	if output == Stdio && o.StackAt == nil {
		o.Progress = nil // it would be drawn among the lines
	}
	settings := o.settings()
	settings.EarlyThreadNames = o.StackAt == nil
	out := settings.Output(output)
	j, err := job.Begin(ctx, input, out, settings)
	if err != nil {
		return Summary{}, err
	}
	defer j.Close()
	if j.Kind.Sampled {
		return Summary{}, j.Blame(job.NoTimeline("'emutrace dump'"))
	}
	err = out.Write(ctx, func(w io.Writer) error {
		switch {
		case o.Stream != "":
			return dump.Records(j, w, o.Stream)
		case o.StackAt != nil:
			return dump.Stacks(ctx, j, w, *o.StackAt)
		}
		return dump.Calls(ctx, j, w, o.Explain)
	})
	return j.Summary(), err
}

func (o *DumpOptions) check() error {
	if o.Stream != "" && (o.StackAt != nil || o.settings().Narrows()) {
		return job.Usagef("--stream prints raw records, so --stack-at and filters do not apply")
	}
	if o.Explain && (o.Stream != "" || o.StackAt != nil) {
		return job.Usagef("--explain is about entries and exits, which --stream and --stack-at do not print")
	}
	return cmp.Or(checkChoice("--stream", o.Stream, DumpStreams()...), o.Options.check())
}
