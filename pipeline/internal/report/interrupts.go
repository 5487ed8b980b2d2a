package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
	"emutrace/pipeline/option"
)

// Interrupt is how often a handler ran, and for how long, with what it called and with nested interrupts.
type Interrupt struct {
	Name     string  `json:"name"`
	Count    uint64  `json:"count"`
	Least    uint64  `json:"least"`
	Mean     float64 `json:"mean"`
	Greatest uint64  `json:"greatest"`
}

// InterruptCallee is those of a handler's interrupts in which the function Name ran. The lengths are the interrupts'.
type InterruptCallee struct {
	Handler string `json:"handler"`
	Interrupt
}

const noInterrupts = "only firmware traces mark interrupts, and filters can remove them; " +
	"an emulator recording has them among its kernel frames, which -i :kernel shows"

func (q Query) sumInterrupts(ctx context.Context, j *job.Job) (*Profile, error) {
	if j.Kind.Sampled {
		return nil, j.Blame(job.NoTimeline("--interrupts"))
	}
	// That thread enters a handler again whenever another core has come between.
	if j.Settings.KernelFrames == option.KernelThread {
		j.Settings.KernelFrames = option.KernelInline
	}
	b := profile.NewInterruptBuilder(j.Table)
	if err := j.Stream(ctx, b); err != nil {
		return nil, err
	}
	r := &Profile{Functions: []Function{}, Interrupts: []Interrupt{}}
	var cut uint64
	for _, h := range b.Handlers {
		row := newInterrupt(b.Method(h.Method), h.Lengths)
		r.Interrupts = append(r.Interrupts, row)
		cut += h.Cut.Count
		for _, c := range h.TellingCallees() {
			callee := InterruptCallee{row.Name, newInterrupt(b.Method(c.Method), c.Lengths)}
			r.InterruptCallees = append(r.InterruptCallees, callee)
		}
	}
	if cut > 0 {
		j.Table.Warn(fmt.Sprintf("the trace or its window holds only a part of %s; "+
			"such a part counts, but gives the lengths only of a row with no whole interrupt",
			words.Count(cut, "interrupt")))
	}
	if len(r.Interrupts) == 0 {
		j.Table.Warn("no interrupts were found: " + noInterrupts)
	}
	r.Summary = j.Summary()
	return r, nil
}

func newInterrupt(m *event.Method, l profile.Lengths) Interrupt {
	s := cmp.Or(l.Whole, l.Cut)
	mean := math.Round(100*float64(s.Sum)/float64(s.Count)) / 100
	return Interrupt{Name: m.FullName(), Count: l.Count(), Least: s.Least, Mean: mean, Greatest: s.Greatest}
}

// rankInterrupts takes either order by time to mean the time of all of a row's interrupts.
func (q Query) rankInterrupts(r *Profile) {
	size := func(in Interrupt) float64 {
		if q.Sort == ByName {
			return 0
		}
		if q.Sort == ByCalls {
			return float64(in.Count)
		}
		return in.Mean * float64(in.Count)
	}
	compare := func(a, b Interrupt) int {
		return cmp.Or(cmp.Compare(size(b), size(a)), strings.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(r.Interrupts, compare)
	if q.Top > 0 && len(r.Interrupts) > q.Top {
		r.Omitted = len(r.Interrupts) - q.Top
		r.Interrupts = r.Interrupts[:q.Top]
	}
	all := r.InterruptCallees
	slices.SortStableFunc(all, func(a, b InterruptCallee) int { return compare(a.Interrupt, b.Interrupt) })
	r.InterruptCallees = nil
	for _, handler := range r.Interrupts {
		ofAnother := func(c InterruptCallee) bool { return c.Handler != handler.Name }
		callees := slices.DeleteFunc(slices.Clone(all), ofAnother)
		if q.Top > 0 && len(callees) > q.Top {
			r.Omitted += len(callees) - q.Top
			callees = callees[:q.Top]
		}
		r.InterruptCallees = append(r.InterruptCallees, callees...)
	}
}

func (r *Profile) interruptTable() *words.Table {
	table := words.NewTable("rrrrl", "COUNT", "LEAST", "MEAN", "GREATEST", "HANDLER")
	row := func(in Interrupt, margin string) {
		tenths := uint64(math.Round(10 * in.Mean))
		mean := fmt.Sprintf("%s.%d", words.Number(tenths/10), tenths%10)
		table.Add(words.Number(in.Count), words.Number(in.Least), mean, words.Number(in.Greatest), margin+in.Name)
	}
	for _, handler := range r.Interrupts {
		row(handler, "")
		for _, c := range r.InterruptCallees {
			if c.Handler == handler.Name {
				row(c.Interrupt, "  those that ran ")
			}
		}
	}
	return table
}
