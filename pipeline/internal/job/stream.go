package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/option"
)

// ErrNoCalls is wrapped by the error for a trace that is sound but empty.
var ErrNoCalls = errors.New("it holds no calls")

var errAllFiltered = errors.New("no calls are left after the filters; 'emutrace info' shows its threads and its length")

// consumer is a sink, with what it needs of a stream.
type consumer struct {
	event.Branch
	keepsClocks bool // it gets both as they are, whichever is asked for
	skims       bool // it needs no more than the first call
}

// strand is the consumers that get one clock, and so can share their filters.
type strand struct {
	sumsWall  bool
	wantsRuns bool
	branches  []event.Branch
}

// summed is a sink that sums its stream.
type summed interface{ Summed() *profile.Builder }

// Stream runs the source through the view's filters into sink.
func (j *Job) Stream(ctx context.Context, sink event.Sink) error {
	return j.stream(ctx, []consumer{{Branch: event.Branch{Sink: sink, WantsRuns: j.Settings.Lines}}})
}

// stream reads the source once for all consumers.
func (j *Job) stream(ctx context.Context, consumers []consumer) error {
	view := j.Settings
	if j.Kind.Sampled && (view.hasWindow() || view.dropsBrief()) {
		return j.Blame(NoTimeline("--from, --to or --min-duration"))
	}
	if j.isSummedDirectly() {
		consumers = j.withSummer(consumers)
	}
	strands := j.strandsOf(consumers)
	wantsLines := slices.ContainsFunc(strands, func(s strand) bool { return s.wantsRuns })
	j.Table.WantsRuns = (wantsLines || view.Inlines) && j.Kind.HasInstructions() && !view.noNative()
	j.Table.SumsWall = strands[0].sumsWall
	if wantsLines {
		j.Library.NameSources()
	}
	builder := j.countFirst(&strands[0])
	var err error
	if lender := soleLender(consumers); lender != nil && j.isSummedDirectly() && len(strands) == 1 &&
		!strands[0].sumsWall {
		err = j.sumDirectly(ctx, strands[0], lender)
	} else {
		err = j.pipe(ctx, strands, nil)
	}
	if err != nil {
		return err
	}
	if builder != nil {
		j.tally.AddProfile(builder)
	}
	if view.Inlines {
		j.warnIfNoInlines()
	}
	switch {
	case j.tally.Calls > 0:
		return nil
	case view.Narrows():
		return j.Blame(errAllFiltered)
	}
	return j.Blame(ErrNoCalls)
}

// strandsOf returns one strand or two. The first has the clock that was asked for, if any consumer takes that.
func (j *Job) strandsOf(consumers []consumer) []strand {
	onWall, asRead := strand{sumsWall: true}, strand{}
	for _, c := range consumers {
		s := &asRead
		if j.Settings.Clock == option.WallClock && !c.keepsClocks {
			s = &onWall
		}
		s.branches = append(s.branches, c.Branch)
		s.wantsRuns = s.wantsRuns || c.WantsRuns
	}
	return slices.DeleteFunc([]strand{onWall, asRead}, func(s strand) bool { return s.branches == nil })
}

// countFirst puts the tally in front of a strand's first sink. If one of its sinks sums the stream anyway, it returns
// that instead, which saves a pass over the events. A sampled stream's sums lack the calls.
func (j *Job) countFirst(s *strand) *profile.Builder {
	j.tally = filter.Tally{Next: s.branches[0].Sink, Table: j.Table}
	for _, branch := range s.branches {
		if sink, isSummed := branch.Sink.(summed); isSummed && !j.Kind.Sampled {
			return sink.Summed()
		}
	}
	s.branches[0].Sink = &j.tally
	return nil
}

// pipe starts each strand's sinks on a goroutine, adds the strand's filters to heads, and then reads into those.
func (j *Job) pipe(ctx context.Context, strands []strand, heads []event.Branch) error {
	if len(strands) == 0 {
		return j.read(ctx, heads)
	}
	s := strands[0]
	return event.Pipe(ctx, func(ctx context.Context, pipe event.Sink) error {
		filtered, err := j.filters(pipe, s.sumsWall)
		if err != nil {
			return err
		}
		return j.pipe(ctx, strands[1:], append(heads, event.Branch{Sink: filtered, WantsRuns: s.wantsRuns}))
	}, event.Tee(s.branches...))
}

func (j *Job) filters(sink event.Sink, sumsWall bool) (event.Sink, error) {
	if j.CountInstructions {
		sink = instructionsOnly{sink, j.Table}
	}
	filtered, err := j.Settings.Filters(j.Table, sink, !j.Kind.ChoosesFrames)
	if sumsWall {
		filtered = filter.WallTime{Sink: filtered}
	}
	return filtered, err
}

func (j *Job) read(ctx context.Context, heads []event.Branch) error {
	sink := j.checkClock(event.Tee(heads...))
	// It comes first, so that the other filters see its frames.
	if j.Settings.Inlines && j.Table.WantsRuns {
		keepsRuns := slices.ContainsFunc(heads, func(head event.Branch) bool { return head.WantsRuns })
		sink = filter.NewInline(sink, j.Table, keepsRuns)
	}
	return j.BlameRead(j.Source.Read(ctx, sink))
}

func (j *Job) warnIfNoInlines() {
	if !j.Kind.HasInstructions() {
		j.Table.Warn("--inlines adds nothing, as this input does not say which instructions ran; " +
			"give the flag when recording, or to the conversion of a log")
	} else if err := j.Library.WhyNoLines(); err != nil && j.Table.WantsRuns {
		j.Table.Warn("--inlines adds nothing: " + err.Error())
	}
}

// instructionsOnly refuses the stream of a source that could not count instructions.
type instructionsOnly struct {
	event.Sink
	table *event.Table
}

func (s instructionsOnly) WantsSwitches() bool { return event.WantsSwitches(s.Sink) }

func (s instructionsOnly) Write(batch []event.Event) error {
	if unit := s.table.Unit; unit != event.Instructions {
		return fmt.Errorf("it counts %s and does not list its instructions; leave out --ticks instructions", unit)
	}
	return s.Sink.Write(batch)
}
