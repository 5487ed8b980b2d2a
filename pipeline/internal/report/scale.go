package report

import (
	"cmp"
	"math"
	"slices"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/event"
)

// InText returns a copy of a profile in the unit that its text shows: with a clock rate, nanoseconds.
func InText(r *Profile, megahertz float64) *Profile {
	if unit := event.Unit(r.Unit); unit.IsWork() {
		return r.scaled(unit.Nanoseconds(megahertz))
	}
	return r
}

// InNumbers is InText for JSON and for Go: with a clock rate, microseconds.
func InNumbers(r *Profile, megahertz float64) *Profile {
	return r.scaled(event.Unit(r.Unit).Microseconds(megahertz))
}

func (r *Profile) scaled(scale event.Scale) *Profile {
	copied := *r
	copied.scale(scale)
	return &copied
}

// scale gives a profile's times in another unit. It changes nothing that a copy of the profile shares.
// Percentages stay as they were worked out from the ticks.
func (r *Profile) scale(scale event.Scale) {
	if string(scale.Unit) == r.Unit {
		return
	}
	r.Unit = string(scale.Unit)
	for _, time := range []*uint64{&r.Duration, &r.Time, &r.waited, &r.resolution, &r.ended.time} {
		*time = scale.Round(*time)
	}
	if r.WithoutLine != nil {
		r.WithoutLine = new(scale.Round(*r.WithoutLine))
	}
	if r.base != nil {
		r.base = r.base.scaled(scale)
		r.Base = &r.base.Summary
	}
	r.Functions = scaledFunctions(r.Functions, scale)
	r.Tree = scaledFunctions(r.Tree, scale)
	r.Lines = scaledLines(r.Lines, scale)
	r.Causes = slices.Clone(r.Causes)
	for i, cause := range r.Causes {
		r.Causes[i].Change = int64(cmp.Compare(cause.Change, 0)) * int64(scale.Round(uint64(change.Size(cause.Change))))
	}
	r.Benchmarks = slices.Clone(r.Benchmarks)
	for i, b := range r.Benchmarks {
		r.Benchmarks[i].Time, r.Benchmarks[i].BaseTime = scale.Round(b.Time), scale.Round(b.BaseTime)
	}
	r.Interrupts = slices.Clone(r.Interrupts)
	for i := range r.Interrupts {
		r.Interrupts[i].scale(scale)
	}
	r.InterruptCallees = slices.Clone(r.InterruptCallees)
	for i := range r.InterruptCallees {
		r.InterruptCallees[i].scale(scale)
	}
}

func scaledFunctions(functions []Function, scale event.Scale) []Function {
	functions = slices.Clone(functions)
	for i := range functions {
		f := &functions[i]
		f.Cost = f.scaled(scale)
		if f.Base != nil {
			f.Base = new(f.Base.scaled(scale))
		}
		f.withoutLine = scale.Round(f.withoutLine)
		f.Callers = scaledFunctions(f.Callers, scale)
		f.Callees = scaledFunctions(f.Callees, scale)
		f.Source = scaledLines(f.Source, scale)
	}
	return functions
}

func (c Cost) scaled(scale event.Scale) Cost {
	c.Exclusive = scale.Round(c.Exclusive)
	c.Inclusive = scale.Round(c.Inclusive)
	return c
}

func scaledLines(lines []Line, scale event.Scale) []Line {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Exclusive = scale.Round(lines[i].Exclusive)
		lines[i].Callees = scale.Round(lines[i].Callees)
	}
	return lines
}

func (in *Interrupt) scale(scale event.Scale) {
	in.Least = scale.Round(in.Least)
	in.Greatest = scale.Round(in.Greatest)
	in.Mean = math.Round(100*in.Mean*float64(scale.Per)/float64(scale.Cycles)) / 100
}
