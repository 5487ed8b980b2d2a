package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/words"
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

// ReportOptions are the settings of [Report]. Tree, Callers and Diff exclude each other.
type ReportOptions struct {
	Options

	Top     int    // the most functions, or calls of a tree; 0 is all
	Sort    Order  // ByExclusive if empty
	Tree    bool   // give the call tree
	Callers string // give only the functions that match this name or glob, with their callers and callees
	Diff    string // give only what has changed since the trace at this path
	// FailOver, if not nil, is the percentage by which Time may have grown since Diff.
	FailOver *float64
	JSON     bool // write JSON, not text
}

// Profile is where a trace's time went. Times are the threads' own, in Unit.
type Profile struct {
	Summary
	Functions []Function `json:"functions"`
	Tree      []Function `json:"tree,omitempty"`    // depth first, from the threads down
	Omitted   int        `json:"omitted,omitempty"` // rows that Top has left out
	Base      *Summary   `json:"base,omitempty"`    // of the trace that it was compared with
}

// Function is the calls of one function: all of them, those on one path of a
// tree, or those between it and another.
type Function struct {
	Name  string `json:"name"`            // "pkg.Class.method(I)V", "memcpy", or a thread's
	Class string `json:"class,omitempty"` // for native code, its file
	Kind  string `json:"kind"`            // "java", "native", "kernel", or in a tree "thread"
	Depth int    `json:"depth,omitempty"` // in a tree; threads are at 0
	Cost
	Base    *Cost      `json:"base,omitempty"`
	Callers []Function `json:"callers,omitempty"`
	Callees []Function `json:"callees,omitempty"`

	title string // tells it from namesakes in other files
}

// Cost is what some calls took. Time in recursive calls counts once in Inclusive.
type Cost struct {
	Calls            uint64  `json:"calls"`
	Exclusive        uint64  `json:"exclusive"`
	Inclusive        uint64  `json:"inclusive"`
	ExclusivePercent float64 `json:"exclusive_percent"`
	InclusivePercent float64 `json:"inclusive_percent"`
}

// ErrSlower is wrapped by the error of a report that passes FailOver. The report
// is still written and returned.
var ErrSlower = errors.New("total time grew")

// ErrPartial is wrapped instead if either trace is partial, as a run that died early looks faster.
var ErrPartial = errors.New("partial")

// Report sums the calls in the trace at input. Unless output is "", it also
// writes the result there.
func Report(ctx context.Context, input, output string, o ReportOptions) (*Profile, error) {
	out := optionalOutput(output, &o.Options)
	if err := o.check(input); err != nil {
		return nil, err
	}
	out.read.Add(inputFiles(o.Diff)...)
	// Both traces may need symbols that come through a pipe.
	o.unpacker = naming.NewUnpacker(ctx, out.spoolDir(&o.Options))
	defer o.unpacker.Close()
	report, err := o.profileOf(ctx, input, out)
	if err == nil && o.Diff != "" {
		err = o.compare(ctx, report, out)
	}
	if err != nil {
		return nil, err
	}
	sortFunctions(report.Functions, o.Sort)
	if o.Top > 0 && len(report.Functions) > o.Top {
		report.Omitted, report.Functions = len(report.Functions)-o.Top, report.Functions[:o.Top]
	}
	err = out.write(ctx, func(w io.Writer) error {
		if o.JSON {
			return words.WriteJSON(w, report, "  ")
		}
		return report.writeText(w, &o)
	})
	if err != nil {
		return nil, err
	}
	if o.FailOver != nil {
		err = report.judge(*o.FailOver)
	}
	return report, err
}

// judge fails a comparison in which the time grew by more than a percentage, or that cannot be trusted.
func (r *Profile) judge(allowed float64) error {
	grown := growth(r.Base.Time, r.Time)
	switch {
	case r.Partial != "":
		return fmt.Errorf("the trace is %w, so it cannot pass --fail-over: %s", ErrPartial, r.Partial)
	case r.Base.Partial != "":
		return fmt.Errorf("the base is %w, so nothing can pass --fail-over against it: %s", ErrPartial, r.Base.Partial)
	case grown > allowed:
		return fmt.Errorf("%w by %.2f%%, which is over the %v%% allowed", ErrSlower, grown, allowed)
	}
	return nil
}

func growth(from, to uint64) float64 {
	return 100 * (float64(to) - float64(from)) / float64(max(from, 1))
}

func (o *ReportOptions) check(input string) error {
	problem := ""
	switch {
	case o.Top < 0:
		problem = fmt.Sprintf("--top %d is negative", o.Top)
	case o.Tree && o.Callers+o.Diff != "" || o.Callers != "" && o.Diff != "":
		problem = "--tree, --callers and --diff exclude each other"
	case o.Tree && cmp.Or(o.Sort, ByInclusive) != ByInclusive:
		problem = "a tree is always sorted by inclusive time"
	case o.FailOver != nil && o.Diff == "":
		problem = "--fail-over needs a trace to compare with: --diff BASE"
	case o.FailOver != nil && !(*o.FailOver >= 0):
		problem = fmt.Sprintf("--fail-over %v is not a percentage from 0 up", *o.FailOver)
	case o.Diff == Stdio && input == Stdio:
		problem = "stdin cannot be both of the traces"
	}
	if problem != "" {
		return &UsageError{problem}
	}
	return checkChoice("--sort", o.Sort, ByExclusive, ByInclusive, ByCalls, ByName)
}

func (o ReportOptions) profileOf(ctx context.Context, input string, out output) (*Profile, error) {
	src, err := begin(ctx, input, out, false, &o.Options)
	if err != nil {
		return nil, err
	}
	defer src.close()
	if src.kind.sampled && o.Sort == ByCalls {
		return nil, src.describe(errNoTimeline("--sort calls"))
	}
	p, err := src.profile(ctx)
	if err != nil {
		return nil, err
	}
	report := &Profile{Summary: src.summary(), Functions: []Function{}}
	if o.Tree {
		report.addTree(p, o.Top)
		return report, nil
	}
	functions, edges := p.Functions(profile.Root)
	if o.Callers != "" {
		return report, src.describe(report.addNeighbours(p, functions, edges, o.Callers))
	}
	for _, f := range functions {
		report.Functions = append(report.Functions, newFunction(p, f.Method, f.Cost))
	}
	return report, nil
}

func newCost(p *profile.Profile, c profile.Cost) Cost {
	return Cost{c.Calls, c.Self, c.Total, words.Percent(c.Self, p.Time()), words.Percent(c.Total, p.Time())}
}

func newFunction(p *profile.Profile, id event.MethodID, c profile.Cost) Function {
	m := p.Table.Method(id)
	return Function{Name: m.BareName(), Class: m.Class, Kind: m.Kind.String(), Cost: newCost(p, c), title: m.QualifiedName()}
}

func (r *Profile) addTree(p *profile.Profile, top int) {
	shown := p.Heaviest(cmp.Or(top, len(p.Nodes)), func(n *profile.Node) float64 { return float64(n.Total) })
	for path := range p.Paths(profile.Root) {
		id := path[len(path)-1]
		n, cost := &p.Nodes[id], profile.Cost{Calls: p.Nodes[id].Calls, Self: p.Nodes[id].Self, Total: p.Nodes[id].Total}
		switch {
		case id == profile.Root:
		case !shown[id]:
			r.Omitted++
		case n.Method == profile.NoMethod:
			r.Tree = append(r.Tree, Function{Name: p.Thread(id).Caption(), Kind: "thread", Cost: newCost(p, cost), title: p.Thread(id).Caption()})
		default:
			r.Tree = append(r.Tree, newFunction(p, n.Method, cost))
			r.Tree[len(r.Tree)-1].Depth = len(path) - 2
		}
	}
}

func (r *Profile) addNeighbours(p *profile.Profile, functions []profile.Function, edges []profile.Edge, name string) error {
	matches, matchesEnd := shape.MethodMatcher(name), shape.MethodMatcher("*."+name)
	if !slices.ContainsFunc(functions, func(f profile.Function) bool { return matches(p.Table.Method(f.Method)) }) {
		matches = matchesEnd
	}
	found, names := map[event.MethodID]int{}, []string{}
	for _, f := range functions {
		m := p.Table.Method(f.Method)
		if names = append(names, strings.TrimSuffix(m.BareName(), m.Signature)); matches(m) {
			found[f.Method] = len(r.Functions)
			r.Functions = append(r.Functions, newFunction(p, f.Method, f.Cost))
		}
	}
	if len(found) == 0 {
		return fmt.Errorf("no function matches %q; %s", name, cmp.Or(words.Resemblance(name, names), "a glob such as '*name*' matches part of a name"))
	}
	for _, e := range edges {
		if i, ok := found[e.Callee]; ok {
			r.Functions[i].Callers = append(r.Functions[i].Callers, newFunction(p, e.Caller, e.Cost))
		}
		if i, ok := found[e.Caller]; ok {
			r.Functions[i].Callees = append(r.Functions[i].Callees, newFunction(p, e.Callee, e.Cost))
		}
	}
	for _, f := range r.Functions {
		sortFunctions(f.Callers, ByInclusive)
		sortFunctions(f.Callees, ByInclusive)
	}
	return nil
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
