// Package pipeline turns emulator traces into call stacks. It is everything
// that the emutrace command does, as functions.
//
// Inputs are only read. An output appears whole or not at all, also when the
// context is cancelled, and its bytes depend only on the input and the options.
//
// With [errors.As], a failure may prove to be a [*UsageError], a [*DamageError] or a [*LimitError].
package pipeline

import (
	"context"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/job"
)

// Summary describes the calls that a job found: how many Threads, Methods and Calls, their wall Duration
// and their Time on Clock, both in Unit, the UnnamedPercent of that time, the run's [Ending], why the trace is
// Partial, and any Warnings. Of a conversion, it lists the Outputs that were written. Its String method gives it as
// one line, without the warnings.
type Summary = job.Summary

// Ending is How a run ended, with its Status or Signal, the Reason in words, and the Caveats ([Caveat]) that qualify
// its figures. Of an input whose end has no mark, it names the functions that were Open there.
type Ending = ending.Ending

// Caveat is the Kind and the Text of one fact that qualifies a run's figures. docs/endings.md lists the kinds.
type Caveat = ending.Caveat

// CaveatKind says what a caveat means for the figures.
type CaveatKind = ending.CaveatKind

// How is the way in which a run ended.
type How = ending.How

// The ways to end.
const (
	RunFinished = ending.Finished
	RunFailed   = ending.Failed  // with a status that is not 0
	RunStopped  = ending.Stopped // by the user, or at a limit
	RunDied     = ending.Died    // of a signal
	RunCut      = ending.Cut     // the input is cut short or damaged
)

// Convert rebuilds the calls in the trace at input, and writes them to the file output and to any MoreOutputs, all in
// one pass. An error in the options or arguments is a [*UsageError].
func Convert(ctx context.Context, input, output string, o Options) (Summary, error) {
	settings := settingsOf(o)
	targets, err := targetsOf(o, settings, output)
	if err != nil {
		return Summary{}, err
	}
	j, err := job.Begin(ctx, input, settings, outputsOf(targets)...)
	if err != nil {
		return Summary{}, err
	}
	defer j.Close()
	return j.Convert(ctx, targets...)
}

// targetsOf checks the options of a conversion, and gives each output its format.
func targetsOf(o Options, s job.Settings, first string) ([]job.Target, error) {
	if err := checkSettings(o); err != nil {
		return nil, err
	}
	var targets []job.Target
	for _, path := range append([]string{first}, o.MoreOutputs...) {
		if err := checkExtension(o.Format, path); err != nil {
			return nil, err
		}
		format := formatOf(o.Format, path)
		// Among several outputs, the format that is named is for those whose names promise no other.
		if promised := formatByExtension(path); promised != nil && len(o.MoreOutputs) > 0 {
			format = formatAmongOthers(format, promised)
		}
		out := s.Output(path)
		out.Binary = format.Binary
		targets = append(targets, job.Target{Output: out, Format: format})
	}
	isNamed := func(t job.Target) bool { return t.Format.Name == string(o.Format) }
	if o.Format != "" && !slices.ContainsFunc(targets, isNamed) {
		return nil, job.Usagef("the name of each output promises another format than --format %s", o.Format)
	}
	return targets, nil
}

// formatAmongOthers prefers the promised format, unless the named one is a variant of it.
func formatAmongOthers(named, promised *job.Format) *job.Format {
	if slices.Equal(named.Extensions, promised.Extensions) {
		return named
	}
	return promised
}

func outputsOf(targets []job.Target) (outputs []job.Output) {
	for _, target := range targets {
		outputs = append(outputs, target.Output)
	}
	return outputs
}

// ConvertChange writes the page of what has changed in the trace at input since that at base.
func ConvertChange(ctx context.Context, input, base, output string, o Options) (Summary, error) {
	if len(o.MoreOutputs) > 0 || formatOf(o.Format, output).Name != string(HTML) {
		return Summary{}, job.Usagef("a change becomes one page, as with -o change.html; 'emutrace report --diff' has tables")
	}
	result, err := Report(ctx, input, output, ReportOptions{Options: o, Diff: base, HTML: true})
	if err != nil {
		return Summary{}, err
	}
	result.Outputs = []string{output}
	for _, warning := range result.Base.Warnings {
		result.Warnings = append(result.Warnings, base+": "+warning)
	}
	return result.Summary, nil
}
