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

// callerLocation returns where a node was called. It has a line only as far as all its calls
// agree, as the time below a node is not known by the line that called it.
func (w *writer) callerLocation(callee profile.NodeID) uint64 {
	parent := w.profile.Nodes[callee].Parent
	caller := w.profile.Nodes[parent].Method
	sites := w.profile.SitesOf(callee)
	switch {
	case len(sites) == 1 && sites[0].At == nil && !w.profile.HasCode(parent), len(sites) == 0:
		return w.tables.location(caller)
	case len(sites) == 1:
		return w.tables.locationAt(caller, event.Instruction{Offset: sites[0].Offset, At: sites[0].At})
	}
	frames := framesAt(caller, sites[0].At)
	for _, site := range sites[1:] {
		frames = commonFrames(frames, framesAt(caller, site.At))
	}
	return w.tables.locationOf(w.tables.method(caller).Origin.Offset, frames)
}
