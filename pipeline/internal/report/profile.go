package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/change"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Profile is where a trace's time went. Times are on Clock, in Unit.
type Profile struct {
	job.Summary
	Functions []Function   `json:"functions"`
	Tree      []Function   `json:"tree,omitempty"`    // depth first, from the threads down
	Omitted   int          `json:"omitted,omitempty"` // rows that Top has left out
	Base      *job.Summary `json:"base,omitempty"`    // of the trace that it was compared with

	Causes     []Cause     `json:"causes,omitempty"` // beside Base, the few that explain most of the change
	Benchmarks []Benchmark `json:"benchmarks,omitempty"`

	Interrupts       []Interrupt       `json:"interrupts,omitzero"` // by handler
	InterruptCallees []InterruptCallee `json:"interrupt_callees,omitempty"`

	Lines       []Line  `json:"lines,omitempty"`        // the hottest first
	WithoutLine *uint64 `json:"without_line,omitempty"` // beside Lines, the part of Time that is on none

	waited         uint64 // the wall time in calls, if the threads mostly waited
	resolution     uint64 // to which the trace's times were rounded; 0 if they are exact
	ended          endedCalls
	sums           *profile.Profile
	byCall, byPath *change.Change  // from the base
	methods        []*event.Method // all that the trace has
	growth         float64         // of Time since the base, in percent and before any rounding
	base           *Profile        // whose summary is Base
	doubt          error           // why the comparison with the base cannot be trusted, if it cannot
	// byEndedCalls means that the comparison with the base goes by the focus's calls that ended.
	byEndedCalls bool
}

// endedCalls is the outermost calls that ended before their run did.
type endedCalls struct {
	calls, time uint64
	growth      float64 // of that time, as for a profile
}

// Function is the calls of one function: all of them, those on one path of a
// tree, or those between it and another.
type Function struct {
	Name  string `json:"name"`            // "pkg.Class.method(I)V", "memcpy", or a thread's
	Class string `json:"class,omitempty"` // for native code, its file
	// Place tells it from other functions of its name, if there are any: "libz.so", "app:a.c" or "app+0x4f0".
	Place string `json:"place,omitempty"`
	Kind  string `json:"kind"`            // "java", "native", "kernel", or in a tree "thread"
	Depth int    `json:"depth,omitempty"` // in a tree; threads are at 0
	// Inlined means that these are the function's copies inside others.
	Inlined bool `json:"inlined,omitempty"`
	// CallsEstimated means that Calls counts entries into inlined code, which the optimiser mixes with its caller's.
	CallsEstimated bool `json:"calls_estimated,omitempty"`
	Cost
	Base *Cost `json:"base,omitempty"`
	// Why, beside Base, is "new", "gone", or whether there are more or fewer calls, and more or less work in each.
	Why     string     `json:"why,omitempty"`
	Callers []Function `json:"callers,omitempty"`
	Callees []Function `json:"callees,omitempty"`
	Source  []Line     `json:"source,omitempty"` // its own lines, and then those inlined into it

	title       string // tells it from namesakes in other files
	withoutLine uint64 // beside Source, the part of its own time that is on no line
}

// Cost is what some calls took. Time in recursive calls counts once in Inclusive.
type Cost struct {
	Calls            uint64  `json:"calls"`
	Exclusive        uint64  `json:"exclusive"`
	Inclusive        uint64  `json:"inclusive"`
	ExclusivePercent float64 `json:"exclusive_percent"`
	InclusivePercent float64 `json:"inclusive_percent"`
}

func newCost(p *profile.Profile, c profile.Cost) Cost {
	return Cost{c.Calls, c.Self, c.Total, words.Percent(c.Self, p.Time()), words.Percent(c.Total, p.Time())}
}

func newFunction(p *profile.Profile, id event.MethodID, c profile.Cost) Function {
	m := p.Method(id)
	return Function{
		Name: m.BareName(), Class: m.Class, Place: m.Place, Kind: m.Kind.String(), Cost: newCost(p, c),
		Inlined: m.Inlined, CallsEstimated: m.Inlined,
		title: m.Title(),
	}
}

func (r *Profile) addTree(p *profile.Profile, top int) {
	shown := p.Heaviest(cmp.Or(top, len(p.Nodes)), func(id profile.NodeID) float64 { return float64(p.Nodes[id].Total) })
	for path := range p.Paths(profile.Root) {
		id := path[len(path)-1]
		n := &p.Nodes[id]
		cost := n.Cost()
		switch {
		case id == profile.Root:
		case !shown[id]:
			r.Omitted++
		case n.Method == profile.NoMethod:
			name := p.Thread(id).Caption()
			r.Tree = append(r.Tree, Function{Name: name, Kind: "thread", Cost: newCost(p, cost), title: name})
		default:
			r.Tree = append(r.Tree, newFunction(p, n.Method, cost))
			r.Tree[len(r.Tree)-1].Depth = len(path) - 2
		}
	}
}

// matching returns the functions that a name or glob means, of which there must be some.
func matching(p *profile.Profile, functions []profile.Function, name string) ([]profile.Function, error) {
	for _, pattern := range []string{name, "*." + name} {
		matches := filter.MethodMatcher(pattern)
		differs := func(f profile.Function) bool { return !matches(p.Method(f.Method)) }
		if found := slices.DeleteFunc(slices.Clone(functions), differs); len(found) > 0 {
			return found, nil
		}
	}
	var names []string
	for _, f := range functions {
		m := p.Method(f.Method)
		names = append(names, strings.TrimSuffix(m.BareName(), m.Signature))
	}
	advice := cmp.Or(words.Resemblance(name, names), "a glob such as '*name*' matches part of a name")
	return nil, fmt.Errorf("no function matches %q; %s", name, advice)
}

func allFunctions(p *profile.Profile) []Function {
	functions, _ := p.Functions(profile.Root)
	all := make([]Function, len(functions))
	for i, f := range functions {
		all[i] = newFunction(p, f.Method, f.Cost)
	}
	return all
}

// neighbours returns the functions that match, with their callers and callees in no order.
func neighbours(p *profile.Profile, name string) (all []Function, err error) {
	functions, edges := p.Functions(profile.Root)
	matches, err := matching(p, functions, name)
	found := map[event.MethodID]int{}
	for _, f := range matches {
		found[f.Method] = len(all)
		all = append(all, newFunction(p, f.Method, f.Cost))
	}
	for _, e := range edges {
		if i, ok := found[e.Callee]; ok {
			caller := newFunction(p, e.Caller, e.Cost)
			caller.CallsEstimated = all[i].Inlined // the calls are those of the callee
			all[i].Callers = append(all[i].Callers, caller)
		}
		if i, ok := found[e.Caller]; ok {
			all[i].Callees = append(all[i].Callees, newFunction(p, e.Callee, e.Cost))
		}
	}
	return all, err
}

func (f *Function) sortNeighbours() {
	sortFunctions(f.Callers, ByInclusive)
	sortFunctions(f.Callees, ByInclusive)
}

// sortFunctions goes by the size of the change, for functions that have a base.
func sortFunctions(functions []Function, order Order) {
	size := func(f *Function) uint64 {
		if f.Base == nil {
			return f.of(order)
		}
		return max(f.of(order), f.Base.of(order)) - min(f.of(order), f.Base.of(order))
	}
	slices.SortStableFunc(functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(size(&b), size(&a)), strings.Compare(a.title, b.title))
	})
}

func (c *Cost) of(order Order) uint64 {
	switch order {
	case ByInclusive:
		return c.Inclusive
	case ByCalls:
		return c.Calls
	case ByName:
		return 0
	}
	return c.Exclusive
}
