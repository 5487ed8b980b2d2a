// Package report sums a trace by function or by call path, compares two such sums,
// and writes them as tables.
package report

import (
	"context"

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

// Query says what a report shows. Tree, Callers, Interrupts, Lines, Annotate and a base exclude each other.
type Query struct {
	Top        int // the most rows; 0 is all
	Sort       Order
	Tree       bool
	Callers    string
	Interrupts bool
	Lines      bool
	Annotate   string
}

// WantsLines reports whether the job must be opened with lines.
func (q Query) WantsLines() bool { return q.Lines || q.Annotate != "" }

// Read is Sum for the trace at input, whose report will go to out.
func (q Query) Read(ctx context.Context, input string, out job.Output, s job.Settings) (*Profile, error) {
	j, err := job.Begin(ctx, input, out, s)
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
	if j.Kind.Sampled && q.Sort == ByCalls {
		return nil, j.Blame(job.NoTimeline("--sort calls"))
	}
	p, err := j.Profile(ctx)
	if err != nil {
		return nil, err
	}
	r := &Profile{Summary: j.Summary(), Functions: []Function{}, waited: j.Waited()}
	switch {
	case q.Tree:
		r.addTree(p, q.Top)
	case q.Callers != "":
		err = r.addNeighbours(p, q.Callers)
	default:
		functions, _ := p.Functions(profile.Root)
		for _, f := range functions {
			r.Functions = append(r.Functions, newFunction(p, f.Method, f.Cost))
		}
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
