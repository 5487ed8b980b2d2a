// Package pipeline turns emulator traces into call stacks. It is everything
// that the emutrace command does, as functions.
//
// Inputs are only read. An output appears whole or not at all, also when the
// context is cancelled, and its bytes depend only on the input and the options.
//
// With [errors.As], a failure may prove to be a [*UsageError], a [*DamageError] or a [*LimitError].
package pipeline

import (
	"cmp"
	"context"

	"emutrace/pipeline/internal/job"
)

// Summary describes the calls that a job found: how many Threads, Methods and Calls, their wall Duration
// and their Time on Clock, both in Unit, the UnnamedPercent of that time, why the trace is Partial, and any
// Warnings. Its String method gives it as one line, without the warnings.
type Summary = job.Summary

// Convert rebuilds the calls in the trace at input, and writes them to the file
// output. An error in the options or arguments is a [*UsageError].
func Convert(ctx context.Context, input, output string, o Options) (Summary, error) {
	if err := cmp.Or(checkExtension(o.Format, output), o.check()); err != nil {
		return Summary{}, err
	}
	format := formatOf(o.Format, output)
	settings := o.settings()
	out := settings.Output(output)
	out.Binary = format.Binary
	j, err := job.Begin(ctx, input, out, settings)
	if err != nil {
		return Summary{}, err
	}
	defer j.Close()
	return j.Convert(ctx, format, out)
}
