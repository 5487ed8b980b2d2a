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

	Program *Program // if not nil, is recorded in place of an input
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
	out := settings.Output(output)
	var summary Summary
	err := withJob(ctx, input, o.Program, out, settings, func(j *job.Job) (err error) {
		summary, err = o.dump(ctx, j, out)
		return err
	})
	return summary, err
}

func (o *DumpOptions) dump(ctx context.Context, j *job.Job, out job.Output) (Summary, error) {
	if j.Kind.Sampled {
		return Summary{}, j.Blame(job.NoTimeline("'emutrace dump'"))
	}
	err := out.Write(ctx, func(w io.Writer) error {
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
	if o.Stream != "" && o.Program != nil {
		return job.Usagef("only an emulator recording has streams, so --stream does not apply to a program")
	}
	if o.Explain && (o.Stream != "" || o.StackAt != nil) {
		return job.Usagef("--explain is about entries and exits, which --stream and --stack-at do not print")
	}
	return cmp.Or(checkChoice("--stream", o.Stream, DumpStreams()...), o.Options.check())
}
