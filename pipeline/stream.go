package pipeline

import (
	"context"
	"errors"
	"fmt"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/words"
)

// Summary describes the calls that a job found.
type Summary struct {
	Threads  int    `json:"threads"`
	Methods  int    `json:"methods"`
	Calls    uint64 `json:"calls"`    // 0 for samples
	Duration uint64 `json:"duration"` // wall time, in Unit
	Time     uint64 `json:"time"`     // the threads' own time inside calls, in Unit
	Unit     string `json:"unit"`     // "cycles", "instructions", "microseconds" or "samples"
	// UnnamedPercent is the share of Time spent in code that has no name.
	UnnamedPercent float64 `json:"unnamed_percent"`
	// Partial says why the trace lacks a part of its run. It is "" for a whole trace.
	Partial  string   `json:"partial,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// String returns the summary as one line, without the warnings.
func (s Summary) String() string {
	of := words.Count(s.Methods, "method") + " on " + words.Count(s.Threads, "thread")
	if s.isSampled() {
		return words.Count(s.Time, "sample") + " of " + of
	}
	return fmt.Sprintf("%s of %s, over %s %s", words.Count(s.Calls, "call"), of, words.Number(s.Duration), s.Unit)
}

func (s Summary) isSampled() bool { return s.Unit == string(event.Samples) }

func (s *source) summary() Summary {
	t := &s.tally
	summary := Summary{
		Threads: t.Threads, Methods: t.Methods, Calls: t.Calls, Time: t.Time,
		Duration: max(s.table.End, s.table.Start) - s.table.Start, Unit: string(s.table.Unit),
		UnnamedPercent: words.Percent(t.Unnamed, t.Time), Warnings: s.table.Warnings(),
		Partial: s.table.Partial(),
	}
	if summary.isSampled() {
		summary.Calls = 0
	}
	return summary
}

var errNoCalls = errors.New("it holds no calls")

// stream runs the source through the view's filters into sink. If the clock rate
// is not 0, the sink gets microseconds.
func (s *source) stream(ctx context.Context, sink event.Sink, megahertz float64) error {
	o := s.options
	if s.kind.sampled && (o.From != 0 || o.To != 0 || o.MinDuration != 0) {
		return s.describe(errNoTimeline("--from, --to or --min-duration"))
	}
	s.tally = shape.Tally{Next: sink, Table: s.table}
	err := event.Pipe(ctx, func(ctx context.Context, pipe event.Sink) error {
		if megahertz != 0 {
			pipe = &shape.Microseconds{Next: pipe, Table: s.table, Rate: event.MicrosecondsAt(megahertz)}
		}
		filtered, err := o.filters(s.table, pipe, s.File != nil)
		if err != nil {
			return err
		}
		return s.describe(s.offerSalvage(s.kind.read(ctx, s, filtered)))
	}, &s.tally)
	switch {
	case err != nil || s.tally.Calls > 0:
		return err
	case o.narrows():
		return s.describe(errors.New("no calls are left after the filters; 'emutrace info' shows its threads and its length"))
	}
	return s.describe(errNoCalls)
}

// profile sums the source's stream.
func (s *source) profile(ctx context.Context) (*profile.Profile, error) {
	builder := profile.NewBuilder(s.table)
	return &builder.Profile, s.stream(ctx, builder, s.options.CPUMHz)
}

func errNoTimeline(asker string) error {
	return fmt.Errorf("hprof holds samples, not the timeline that %s needs; samples can become a report, html, pprof, folded or speedscope", asker)
}
