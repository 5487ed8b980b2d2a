package pprof

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// frame is a function, real or inlined, and a line in it. The line is zero if it is not known.
type frame struct {
	method event.MethodID
	line   event.Line
}

// framesAt returns the frames at a position in a method, from that method in.
func framesAt(method event.MethodID, at *event.Position) []frame {
	if at == nil {
		return []frame{{method: method}}
	}
	frames := make([]frame, 0, len(at.Inlined)+1)
	for _, call := range at.Inlined {
		frames = append(frames, frame{method, call.From})
		method = call.Method
	}
	return append(frames, frame{method, at.Line})
}

// commonFrames returns what is true of two places in one method.
func commonFrames(a, b []frame) []frame {
	for i := range a {
		if i == len(b) || a[i].method != b[i].method {
			return a[:i]
		}
		if a[i].line != b[i].line {
			return append(slices.Clip(a[:i]), frame{method: a[i].method})
		}
	}
	return a
}

// lines is what the nodes that have positions add to a profile.
type lines struct {
	spent map[profile.NodeID][]profile.Spent
	sites map[profile.NodeID][]*event.Position // by callee
}

func linesOf(p *profile.Profile) lines {
	l := lines{map[profile.NodeID][]profile.Spent{}, map[profile.NodeID][]*event.Position{}}
	for spent := range p.ByPosition() {
		if spent.At != nil {
			l.spent[spent.Node] = append(l.spent[spent.Node], spent)
		}
	}
	for site := range p.CallSites() {
		if site.At != nil || l.spent[p.Nodes[site.Callee].Parent] != nil {
			l.sites[site.Callee] = append(l.sites[site.Callee], site.At)
		}
	}
	return l
}

// callerLocation returns where a node was called. It has a line only as far as all its calls
// agree, as the time below a node is not known by the line that called it.
func (w *writer) callerLocation(callee profile.NodeID) uint64 {
	caller := w.profile.Nodes[w.profile.Nodes[callee].Parent].Method
	switch sites := w.lines.sites[callee]; len(sites) {
	case 0:
		return w.tables.location(caller)
	case 1:
		return w.tables.locationAt(caller, sites[0])
	default:
		frames := framesAt(caller, sites[0])
		for _, at := range sites[1:] {
			frames = commonFrames(frames, framesAt(caller, at))
		}
		return w.tables.locationOf(frames)
	}
}
