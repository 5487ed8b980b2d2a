package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/option"
)

// Cause is a path of calls, and the part of the whole change that arises there.
type Cause struct {
	Path   []string `json:"path"` // the outermost first; "..." stands for several ways to get there
	Change int64    `json:"change"`
	Why    string   `json:"why,omitempty"`
}

// mostCauses is how many a report gives.
const mostCauses = 5

// ReadBase is Read for the trace that another is compared with, which need not be in an archive as that is.
func (q Query) ReadBase(ctx context.Context, input string, out job.Output, s job.Settings) (*Profile, error) {
	base, err := q.Read(ctx, input, out, s)
	if _, notAnArchive := errors.AsType[*job.UsageError](err); notAnArchive && s.Member != "" {
		s.Member = ""
		base, err = q.Read(ctx, input, out, s)
	}
	return base, err
}

// Compare gives a report what differs from base, which was read from input.
func (q Query) Compare(report, base *Profile, input string, s job.Settings) error {
	if err := makeComparable(report, base, job.InputName(input), s); err != nil {
		return err
	}
	report.Base = &base.Summary
	report.base = base
	report.growth = growth(base.Time, report.Time)
	report.ended.growth = growth(base.ended.time, report.ended.time)
	report.byEndedCalls, report.doubt = examine(report, base, s)

	comparison := change.Compare(base.sums, report.sums)
	report.byCall, report.byPath = comparison.ByCall(), comparison.ByPath()
	report.addCauses()
	if q.Each {
		if err := report.addBenchmarks(s.Focus); err != nil {
			return err
		}
	}
	switch {
	case q.Tree:
		report.addChangedTree(q.Top)
	case q.Callers != "":
		return report.addChangedNeighbours(q.Callers)
	default:
		report.Functions = withBases(allFunctions(report.byCall.New), allFunctions(report.byCall.Old))
		report.Functions = slices.DeleteFunc(report.Functions, Function.isUnchanged)
	}
	return nil
}

// makeComparable gives two profiles one unit, or says why they cannot have it.
func makeComparable(report, base *Profile, name string, s job.Settings) error {
	ours, theirs := event.Unit(report.Unit).Nanoseconds(s.CPUMHz), event.Unit(base.Unit).Nanoseconds(s.CPUMHz)
	if base.Unit != report.Unit && ours.Unit == theirs.Unit {
		report.scale(ours)
		report.sums.Scale(ours)
		base.scale(theirs)
		base.sums.Scale(theirs)
	}
	ourSample, theirSample := report.sums.Table.Sample, base.sums.Table.Sample
	switch {
	case base.Unit != report.Unit:
		return fmt.Errorf("%s counts %s and the other trace %s, so they cannot be compared%s",
			name, base.Unit, report.Unit, commonUnitAdvice(s.Ticks, base.Unit, report.Unit))
	case ourSample != theirSample:
		const unknown = "what is not known"
		return fmt.Errorf("a sample stands for %s in %s and for %s in the other trace, so they cannot be compared",
			cmp.Or(theirSample, unknown), name, cmp.Or(ourSample, unknown))
	case base.Clock != report.Clock:
		return fmt.Errorf("%s shows %s time and the other trace %s time, so they cannot be compared; try --clock wall",
			name, base.Clock, report.Clock)
	}
	return nil
}

// commonUnitAdvice says how traces of two units may be given the same, if they can.
func commonUnitAdvice(ticks option.Ticks, units ...string) string {
	if ticks == option.InstructionTicks || slices.Contains(units, string(event.Samples)) ||
		slices.Contains(units, string(event.Microseconds)) {
		return ""
	}
	return "; --ticks instructions gives the traces of simulators one unit"
}

func growth(from, to uint64) float64 {
	return 100 * (float64(to) - float64(from)) / float64(max(from, 1))
}

// withBases joins two lists that have the same functions in the same order.
func withBases(current, old []Function) []Function {
	for i := range current {
		current[i].setBase(old[i].Cost)
		withBases(current[i].Callers, old[i].Callers)
		withBases(current[i].Callees, old[i].Callees)
	}
	return current
}

func (f *Function) setBase(base Cost) {
	f.Base = &base
	f.Why = change.Why(base.sums(), f.sums())
}

func (c Cost) sums() profile.Cost {
	return profile.Cost{Calls: c.Calls, Self: c.Exclusive, Total: c.Inclusive}
}

func (f Function) isUnchanged() bool { return f.sums() == f.Base.sums() }

func (r *Profile) addChangedNeighbours(name string) error {
	current, err := neighbours(r.byCall.New, name)
	if err != nil {
		return err
	}
	old, _ := neighbours(r.byCall.Old, name) // it has the same functions
	for _, f := range withBases(current, old) {
		f.Callers = slices.DeleteFunc(f.Callers, Function.isUnchanged)
		f.Callees = slices.DeleteFunc(f.Callees, Function.isUnchanged)
		f.sortNeighbours()
		if !f.isUnchanged() || len(f.Callers)+len(f.Callees) > 0 {
			r.Functions = append(r.Functions, f)
		}
	}
	return nil
}

// addChangedTree has the largest change first among a call's callees.
func (r *Profile) addChangedTree(top int) {
	c := r.byPath
	differs := c.Differing()
	largest := make([]int64, len(differs)) // at or under each node
	for id := len(largest) - 1; id > 0; id-- {
		if differs[id] {
			largest[id] = max(largest[id], 1+change.Size(c.Delta(profile.NodeID(id))))
		}
		parent := c.New.Nodes[id].Parent
		largest[parent] = max(largest[parent], largest[id])
	}
	c.New.SortChildren(func(a, b profile.NodeID) int { return cmp.Compare(largest[b], largest[a]) })
	// The one thread has a place among the heaviest, and no row.
	shown := c.New.Heaviest(1+cmp.Or(top, len(differs)), func(id profile.NodeID) float64 { return float64(largest[id]) })
	for path := range c.New.Paths(profile.Root) {
		id := path[len(path)-1]
		before, after := c.Costs(id)
		switch method := c.New.Nodes[id].Method; {
		case method == profile.NoMethod || !differs[id]:
		case !shown[id]:
			r.Omitted++
		default:
			f := newFunction(c.New, method, after)
			f.Depth = len(path) - 3
			f.setBase(newCost(c.Old, before))
			r.Tree = append(r.Tree, f)
		}
	}
}

func (r *Profile) addCauses() {
	c := r.byPath
	causes := c.Causes()
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		if change.Size(cause.Delta) < change.Size(causes[0].Delta)/20 || cause.Delta == 0 {
			break
		}
		var path []string
		calls := c.Path(cause.Node)
		if cause.Depth < len(calls) {
			path = append(path, "...")
		}
		for _, id := range calls[len(calls)-cause.Depth:] {
			path = append(path, c.New.Method(c.New.Nodes[id].Method).FullName())
		}
		r.Causes = append(r.Causes, Cause{Path: path, Change: cause.Delta, Why: cause.Why})
	}
}
