package pipeline

import (
	"cmp"
	"context"
	"io"

	"emutrace/pipeline/internal/input/qtrace"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/report"
)

// DumpOptions are the settings of [Dump]. Stream, StackAt and Explain exclude each other.
type DumpOptions struct {
	Options

	Stream  string  // if not "", print the records of this one of [DumpStreams]
	StackAt *uint64 // if not nil, print every thread's stack at this wall time, or at [AtEnd]
	Explain bool    // give each entry and exit with the rule that made it

	Program *Program // if not nil, is recorded in place of an input
}

// AtEnd is the [DumpOptions.StackAt] that gives each thread's last stack.
const AtEnd uint64 = report.AtEnd

// DumpStreams lists what [Dump] can print: the streams of an emulator recording, and the execution stream of any
// input that lists instructions.
func DumpStreams() []string { return append(qtrace.StreamNames(), executionStream) }

const executionStream = "execution"

// Dump writes the entries and exits of the trace at input as text. For a raw
// stream, the summary has only warnings.
func Dump(ctx context.Context, input, output string, o DumpOptions) (Summary, error) {
	if err := o.check(); err != nil {
		return Summary{}, err
	}
	if output == Stdio && o.StackAt == nil {
		o.Progress = nil // it would be drawn among the lines
	}
	settings := settingsOf(o.Options)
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
		case o.Stream == executionStream:
			return report.DumpExecution(ctx, j, w)
		case o.Stream != "":
			return report.DumpRecords(j, w, o.Stream)
		case o.StackAt != nil:
			return report.DumpStacks(ctx, j, w, *o.StackAt)
		}
		return report.DumpCalls(ctx, j, w, o.Explain)
	})
	return j.Summary(), err
}

func (o *DumpOptions) check() error {
	if o.Stream != "" && (o.StackAt != nil || settingsOf(o.Options).Narrows()) {
		return job.Usagef("--stream prints raw records, so --stack-at and filters do not apply")
	}
	if o.Stream != "" && o.Stream != executionStream && o.Program != nil {
		return job.Usagef("only an emulator recording has the stream %s; a program has --stream execution", o.Stream)
	}
	if o.Explain && (o.Stream != "" || o.StackAt != nil) {
		return job.Usagef("--explain is about entries and exits, which --stream and --stack-at do not print")
	}
	return cmp.Or(checkChoice("--stream", o.Stream, DumpStreams()...), checkOptions(o.Options))
}
