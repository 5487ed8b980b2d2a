package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
)

// The errors that [Judge] wraps.
var (
	ErrSlower  = errors.New("total time grew")
	ErrPartial = errors.New("partial")
)

// ReadBase is Read for the trace that another is compared with, which need not be in an archive as that is.
func (q Query) ReadBase(ctx context.Context, input string, out job.Output, s job.Settings) (*Profile, error) {
	base, err := q.Read(ctx, input, out, s)
	if _, notAnArchive := errors.AsType[*job.UsageError](err); notAnArchive && s.Member != "" {
		s.Member = ""
		base, err = q.Read(ctx, input, out, s)
	}
	return base, err
}

// Compare leaves in a report the functions that differ from those of base, which was read from input.
func Compare(report, base *Profile, input string) error {
	if base.Unit != report.Unit {
		return fmt.Errorf("%s counts %s and the other trace %s, so they cannot be compared%s",
			job.InputName(input), base.Unit, report.Unit, commonUnitAdvice(base.Unit, report.Unit))
	}
	if base.Clock != report.Clock {
		return fmt.Errorf("%s shows %s time and the other trace %s time, so they cannot be compared; try --clock wall",
			job.InputName(input), base.Clock, report.Clock)
	}
	report.Base = &base.Summary
	gone := slices.Clone(base.Functions)
	for _, keyOf := range pairingKeys {
		gone = pair(report.Functions, gone, keyOf)
	}
	for i := range report.Functions {
		report.Functions[i].Base = cmp.Or(report.Functions[i].Base, new(Cost))
	}
	for _, f := range gone {
		f.Base = new(f.Cost)
		f.Cost = Cost{}
		report.Functions = append(report.Functions, f)
	}
	report.Functions = slices.DeleteFunc(report.Functions, func(f Function) bool {
		return f.Calls == f.Base.Calls && f.Exclusive == f.Base.Exclusive && f.Inclusive == f.Base.Inclusive
	})
	return nil
}

// commonUnitAdvice says how traces of two units may be given the same, if they can.
func commonUnitAdvice(units ...string) string {
	if slices.Contains(units, string(event.Samples)) || slices.Contains(units, string(event.Microseconds)) {
		return ""
	}
	return "; --ticks instructions gives the traces of simulators one unit"
}

// Judge fails a comparison in which the time grew by more than a percentage, or that cannot be trusted.
func Judge(r *Profile, allowed float64) error {
	grown := growth(r.Base.Time, r.Time)
	switch {
	case r.Partial != "":
		return fmt.Errorf("the trace is %w, so it cannot pass --fail-over: %s", ErrPartial, r.Partial)
	case r.Base.Partial != "":
		return fmt.Errorf("the base is %w, so nothing can pass --fail-over against it: %s",
			ErrPartial, r.Base.Partial)
	case grown > allowed:
		return fmt.Errorf("%w by %.2f%%, which is over the %v%% allowed", ErrSlower, grown, allowed)
	}
	return nil
}

func growth(from, to uint64) float64 {
	return 100 * (float64(to) - float64(from)) / float64(max(from, 1))
}
