package callgrind

import (
	"cmp"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// function is the outermost calls of a method, or all those inside them.
type function struct {
	name, object, file string
	line               int
	rank               int // in the output
	self               map[event.Line]uint64
	calls              map[call]callCost
}

type call struct {
	from   event.Line
	callee *function
}

type callCost struct{ count, time uint64 }

// sum returns a profile's functions in order of first visit.
func sum(p *profile.Profile) []*function {
	functions, ofNode := functionsOf(p)
	for spent := range p.ByPosition() {
		if f := ofNode[spent.Node]; f != nil && spent.Time > 0 {
			f.self[lineOf(spent.At)] += spent.Time
		}
	}
	for site := range p.CallSites() {
		caller := ofNode[p.Nodes[site.Callee].Parent]
		if caller == nil {
			continue
		}
		c := call{lineOf(site.At), ofNode[site.Callee]}
		cost := caller.calls[c]
		caller.calls[c] = callCost{cost.count + site.Calls, cost.time + site.Inclusive}
	}
	return functions
}

// functionsOf names the inner calls of a recursion "f'2", as valgrind does. Readers add up
// the calls of a function for its inclusive time, and would otherwise count those again.
func functionsOf(p *profile.Profile) (functions, ofNode []*function) {
	ofNode = make([]*function, len(p.Nodes))
	isRecursive := p.Recursive()
	var outer, inner []*function // by method
	for path := range p.Paths(profile.Root) {
		id := path[len(path)-1]
		method := p.Nodes[id].Method
		if method == profile.NoMethod {
			continue
		}
		known, suffix := &outer, ""
		if isRecursive[id] {
			known, suffix = &inner, "'2"
		}
		f := event.At(known, method)
		if *f == nil {
			m := p.Method(method)
			*f = &function{
				name: m.FullName() + suffix, object: m.Origin.File, file: m.Source, line: max(m.Line, 0),
				rank: len(functions), self: map[event.Line]uint64{}, calls: map[call]callCost{},
			}
			functions = append(functions, *f)
		}
		ofNode[id] = *f
	}
	return functions, ofNode
}

func lineOf(at *event.Position) event.Line {
	if at == nil {
		return event.Line{}
	}
	return at.Line
}

// compareLines puts the lines of the function's own file first.
func (f *function) compareLines(a, b event.Line) int {
	foreign := func(line event.Line) string {
		if line.File == f.file {
			return ""
		}
		return line.File
	}
	return cmp.Or(strings.Compare(foreign(a), foreign(b)), a.Number-b.Number, strings.Compare(a.File, b.File))
}
