// Package report sums a trace by function or by call path, compares two such sums,
// and writes them as tables.
package report

import (
	"context"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
)

// Order is what a report's functions are sorted by.
type Order string

// The orders. All but ByName put the largest first.
const (
	ByExclusive Order = "exclusive"
	ByInclusive Order = "inclusive"
	ByCalls     Order = "calls"
	ByName      Order = "name"
)

// Query says what a report shows. Tree, Callers, Interrupts, Lines and Annotate exclude each other.
type Query struct {
	Top        int // the most rows; 0 is all
	Sort       Order
	Tree       bool
	Callers    string
	Interrupts bool
	Lines      bool
	Annotate   string
	// Compares means that the rows wait for [Query.Compare], and Each that every function of the focus has a verdict.
	Compares, Each bool
}

// WantsLines reports whether the job must be opened with lines.
func (q Query) WantsLines() bool { return q.Lines || q.Annotate != "" }

// Read is Sum for the trace at input, whose report will go to out.
func (q Query) Read(ctx context.Context, input string, out job.Output, s job.Settings) (*Profile, error) {
	j, err := job.Begin(ctx, input, s, out)
	if err != nil {
		return nil, err
	}
	defer j.Close()
	return q.Sum(ctx, j)
}

// Sum reads a job into a profile, whose functions are not yet ranked.
func (q Query) Sum(ctx context.Context, j *job.Job) (*Profile, error) {
	if q.Interrupts {
		return q.sumInterrupts(ctx, j)
	}
	if q.WantsLines() {
		return q.sumLines(ctx, j)
	}
	builder := profile.NewPoolingBuilder(j.Table)
	err := j.Stream(ctx, profile.Lending{Builder: builder})
	if err != nil {
		return nil, err
	}
	if j.Table.Unit == event.Samples && q.Sort == ByCalls {
		return nil, j.Blame(job.NoTimeline("--sort calls"))
	}
	p := &builder.Profile
	r := &Profile{Summary: j.Summary(), Functions: []Function{}, waited: j.Waited(), resolution: j.Table.Resolution}
	// An event log may have been rounded from a count. A device's own trace is as exact as it gets.
	if j.Table.Unit == event.Microseconds && j.Kind.Name != "dmtrace" {
		r.resolution = max(r.resolution, 1)
	}
	r.ended.calls, r.ended.time = builder.Ended()
	r.methods = j.Table.Methods()
	r.sums = p
	switch {
	case q.Compares:
	case q.Tree:
		r.addTree(p, q.Top)
	case q.Callers != "":
		r.Functions, err = neighbours(p, q.Callers)
		for i := range r.Functions {
			r.Functions[i].sortNeighbours()
		}
	default:
		r.Functions = allFunctions(p)
	}
	return r, j.Blame(err)
}

// Rank sorts a profile's functions, and keeps the top ones.
func (q Query) Rank(r *Profile) {
	if q.Interrupts {
		q.rankInterrupts(r)
		return
	}
	sortFunctions(r.Functions, q.Sort)
	if q.Top > 0 && len(r.Functions) > q.Top {
		r.Omitted = len(r.Functions) - q.Top
		r.Functions = r.Functions[:q.Top]
	}
}
