package job

import (
	"context"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// This file lets the engine sum a profile itself, where nothing else needs its events.

// isSummedDirectly reports whether a job's input and view allow that.
func (j *Job) isSummedDirectly() bool {
	return j.Kind.HasInstructions() && j.Settings.atMostFocuses()
}

// soleLender returns the one consumer that needs all events, if it can lend cursors, and else nil.
func soleLender(consumers []consumer) profile.Lender {
	needy := slices.DeleteFunc(slices.Clone(consumers), func(c consumer) bool { return c.skims })
	if len(needy) != 1 {
		return nil
	}
	lender, _ := needy[0].Sink.(profile.Lender)
	return lender
}

// withSummer adds a consumer that sums the stream, if none does more than skim it. That is the quickest way to a summary.
func (j *Job) withSummer(consumers []consumer) []consumer {
	if slices.ContainsFunc(consumers, func(c consumer) bool { return !c.skims }) {
		return consumers
	}
	summer := profile.Lending{Builder: profile.NewTotallingBuilder(j.Table)}
	return append(consumers, consumer{Branch: event.Branch{Sink: summer}, keepsClocks: consumers[0].keepsClocks})
}

// sumDirectly reads the source into a strand that has a lender.
func (j *Job) sumDirectly(ctx context.Context, s strand, lender profile.Lender) error {
	return event.Direct(ctx, func(ctx context.Context, sink event.Sink) error {
		if j.CountInstructions {
			sink = instructionsOnly{sink, j.Table}
		}
		j.lender = lender
		defer func() { j.lender = nil }()
		if j.Settings.hasFocus() {
			focus := j.Settings.newFocus(sink, j.Table)
			focus.LendFor(lender)
			sink = focus
			j.lender = focus
		}
		return j.read(ctx, []event.Branch{{Sink: sink}})
	}, event.Tee(s.branches...))
}
