package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Benchmark is a function that the focus matches, with its clones and all that runs under it.
type Benchmark struct {
	Name          string  `json:"name"`
	Time          uint64  `json:"time"`
	BaseTime      uint64  `json:"base_time"`
	Calls         uint64  `json:"calls"`
	BaseCalls     uint64  `json:"base_calls"`
	ChangePercent float64 `json:"change_percent"`
	// Verdict is "new" or "gone". Otherwise it is "passes" or "fails" in a gate, and else "same", "faster" or "slower".
	Verdict string `json:"verdict"`

	growth float64 // before any rounding
}

// The verdicts that fail a gate.
const (
	fails = "fails"
	gone  = "gone"
)

// addBenchmarks gives each one a row. One that is called under another has a row too.
func (r *Profile) addBenchmarks(focus []string) error {
	c := r.byCall
	rows, rowOf, err := benchmarksOf(c.New, focus)
	if err != nil {
		return err
	}
	outermost := make([]int, len(rows)) // by row, the depth of the call that is being counted
	counted := make([]profile.NodeID, len(rows))
	for path := range c.New.Paths(profile.Root) {
		id := path[len(path)-1]
		row, isBenchmark := rowOf[c.New.Nodes[id].Method]
		if !isBenchmark ||
			counted[row] != profile.Root && outermost[row] < len(path) && path[outermost[row]] == counted[row] {
			continue
		}
		outermost[row], counted[row] = len(path)-1, id
		before, after := c.Costs(id)
		rows[row].add(before, after)
	}
	for i := range rows {
		rows[i].compare()
	}
	slices.SortStableFunc(rows, func(a, b Benchmark) int { return cmp.Compare(b.urgency(), a.urgency()) })
	r.Benchmarks = rows
	return nil
}

func benchmarksOf(p *profile.Profile, focus []string) (rows []Benchmark, rowOf map[event.MethodID]int, err error) {
	functions, _ := p.Functions(profile.Root)
	rowOf = map[event.MethodID]int{}
	byName := map[string]int{}
	for _, pattern := range focus {
		matches, isUsed := filter.MethodMatcher(pattern), false
		for _, f := range functions {
			m := p.Method(f.Method)
			if !matches(m) {
				continue
			}
			isUsed = true
			name := change.Original(m)
			if _, isKnown := byName[name]; !isKnown {
				byName[name] = len(rows)
				rows = append(rows, Benchmark{Name: name})
			}
			rowOf[f.Method] = byName[name]
		}
		if !isUsed {
			return nil, nil, fmt.Errorf("no function in either trace matches --focus %q", pattern)
		}
	}
	return rows, rowOf, nil
}

func (b *Benchmark) add(before, after profile.Cost) {
	b.BaseTime += before.Total
	b.BaseCalls += before.Calls
	b.Time += after.Total
	b.Calls += after.Calls
}

func (b *Benchmark) compare() {
	b.growth = growth(b.BaseTime, b.Time)
	switch {
	case b.BaseTime+b.BaseCalls == 0:
		b.Verdict = "new"
		b.growth = 0
	case b.Time+b.Calls == 0:
		b.Verdict = gone
	case b.Time > b.BaseTime:
		b.Verdict = "slower"
	case b.Time < b.BaseTime:
		b.Verdict = "faster"
	default:
		b.Verdict = "same"
	}
	b.ChangePercent = math.Round(100*b.growth) / 100
}

func (b *Benchmark) isOnBothSides() bool { return b.Verdict != "new" && b.Verdict != gone }

func (b *Benchmark) urgency() float64 {
	if b.Verdict == gone {
		return math.Inf(1)
	}
	return b.growth
}

// judgeEach gives each benchmark its verdict.
func (r *Profile) judgeEach(allowed float64) error {
	if r.byEndedCalls {
		return fmt.Errorf(
			"--each needs two runs that finish, and these are %w; gate each function with its own --focus",
			ErrPartial,
		)
	}
	var problems []string
	for i := range r.Benchmarks {
		b := &r.Benchmarks[i]
		switch {
		case b.Verdict == gone:
			problems = append(problems, b.Name+" has gone")
		case !b.isOnBothSides():
		case r.isTooShort(b.Time) || r.base.isTooShort(b.BaseTime):
			b.Verdict = fails
			problems = append(problems, b.Name+" is too short to judge by these traces' rounded times or samples")
		case b.growth > allowed:
			b.Verdict = fails
			problems = append(problems, fmt.Sprintf("%s grew by %.2f%%", b.Name, b.growth))
		default:
			b.Verdict = "passes"
		}
	}
	if problems == nil {
		return nil
	}
	return slowerError(fmt.Sprintf("%s; %v%% of growth is allowed", words.List(problems), allowed))
}

// slowerError is an [ErrSlower] in other words.
type slowerError string

func (e slowerError) Error() string      { return string(e) }
func (slowerError) Is(target error) bool { return errors.Is(ErrSlower, target) }
