package pprof

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// This file sums a profile's samples by path, and spells them as a stream so that the filters apply.

var ruleSummed = event.NewRule("a frame of a profile's stack")

type callTree struct {
	in     *input.Input
	parsed *pprof.Profile

	isOurs, countsCalls bool
	value               int             // the index of the time among a sample's values
	programs            map[string]bool // the files that are no libraries
	kernelFiles         map[string]bool

	threads     map[event.Thread]*treeNode
	roots       []*treeNode // by thread
	frames      map[*pprof.Location][]event.MethodID
	methods     map[event.Method]event.MethodID
	time, calls uint64 // in all
}

type treeNode struct {
	method      event.MethodID
	time, calls uint64
	callees     []*treeNode
	byMethod    map[event.MethodID]*treeNode
}

func newCallTree(in *input.Input, parsed *pprof.Profile) *callTree {
	return &callTree{
		in: in, parsed: parsed, programs: map[string]bool{}, kernelFiles: map[string]bool{},
		threads: map[event.Thread]*treeNode{},
		frames:  map[*pprof.Location][]event.MethodID{}, methods: map[event.Method]event.MethodID{},
	}
}

func (n *treeNode) callee(method event.MethodID) *treeNode {
	if n.byMethod == nil {
		n.byMethod = map[event.MethodID]*treeNode{}
	}
	if n.byMethod[method] == nil {
		n.byMethod[method] = &treeNode{method: method}
		n.callees = append(n.callees, n.byMethod[method])
	}
	return n.byMethod[method]
}

func (t *callTree) add(s *pprof.Sample) error {
	var calls int64
	if t.countsCalls {
		calls = s.Value[1]
	}
	if err := cmp.Or(sum(&t.time, s.Value[t.value]), sum(&t.calls, calls)); err != nil || s.Value[t.value]+calls == 0 {
		return err
	}
	at, err := t.threadOf(s)
	if err != nil {
		return err
	}
	locations := s.Location
	if len(locations) == 0 {
		locations = []*pprof.Location{noLocation}
	}
	depth := 0
	for _, location := range slices.Backward(locations) {
		frames, err := t.framesAt(location)
		depth += len(frames)
		if depth > event.MaxDepth {
			err = event.ErrTooDeep
		}
		if err != nil {
			return err
		}
		for _, method := range frames {
			at = at.callee(method)
		}
	}
	at.time += uint64(s.Value[t.value])
	at.calls += uint64(calls)
	return nil
}

var (
	noLocation = &pprof.Location{Line: []pprof.Line{{Function: &pprof.Function{Name: "(no stack)"}}}}
	pidCaption = regexp.MustCompile(`( \(pid \d+\)|^pid \d+)$`)
)

func (t *callTree) threadOf(s *pprof.Sample) (*treeNode, error) {
	thread := event.Thread{PID: event.NoPID, Process: event.NoPID, Name: "any thread"}
	if name, tid, pid := s.Label["thread"], s.NumLabel["tid"], s.NumLabel["pid"]; t.isOurs && len(name) > 0 {
		// pprof drops a label whose number is 0.
		thread = event.Thread{
			PID:     append(tid, 0)[0],
			Process: append(pid, 0)[0],
			Name:    pidCaption.ReplaceAllString(name[0], ""),
		}
	}
	if t.threads[thread] == nil {
		if _, err := t.in.Table.AddThread(thread); err != nil {
			return nil, err
		}
		t.threads[thread] = new(treeNode)
		t.roots = append(t.roots, t.threads[thread])
	}
	return t.threads[thread], nil
}

// framesAt returns the outermost first. In a profile of ours, the further lines of a location are no calls.
func (t *callTree) framesAt(location *pprof.Location) ([]event.MethodID, error) {
	if frames := t.frames[location]; frames != nil {
		return frames, nil
	}
	lines := location.Line
	if t.isOurs || len(lines) == 0 {
		lines = append([]pprof.Line{{}}, lines...)[len(lines):]
	}
	for _, line := range slices.Backward(lines) {
		m := t.methodAt(location, line.Function)
		id, isKnown := t.methods[m]
		if spelled := m; !isKnown {
			t.in.Library.Improve(&m)
			var err error
			if id, err = t.in.Table.AddMethod(m); err != nil {
				return nil, err
			}
			t.methods[spelled] = id
		}
		t.frames[location] = append(t.frames[location], id)
	}
	return t.frames[location], nil
}

func (t *callTree) methodAt(location *pprof.Location, f *pprof.Function) event.Method {
	mapping := cmp.Or(location.Mapping, new(pprof.Mapping))
	origin := event.Origin{File: mapping.File}
	m := event.Method{Kind: event.Native}
	switch {
	case f == nil || f.Name+f.SystemName == "":
		origin.Offset = location.Address - mapping.Start + mapping.Offset
		m = event.ByOrigin(
			event.Native,
			event.Origin{File: cmp.Or(mapping.File, symbolize.AnonymousFile), Offset: origin.Offset},
		)
	case !t.isOurs:
		m.Name, m.Signature = symbols.SplitFunction(cmp.Or(f.Name, f.SystemName))
	case mapping.File == "":
		return symbolize.MethodNamed(f.Name)
	default:
		m, _ = event.ParseNative(f.Name)
		m.Name, m.Signature = symbols.SplitFunction(m.Name)
		if m.Name == mapping.File+":"+symbols.PLT {
			m.Name = symbols.PLT
		}
		m.Inlined = f.SystemName == inlinedMark
		if _, offset, hasOffset := strings.Cut(m.Place, "+0x"); hasOffset {
			origin.Offset, _ = strconv.ParseUint(offset, 16, 64) // it only tells namesakes apart
		}
	}
	if mapping.File != "" {
		m.Class = path.Base(mapping.File)
		m.Origin = origin
		m.Library = t.isLibrary(mapping)
	}
	if t.kernelFiles[mapping.File] {
		m.Kind = event.Kernel
		m.Library = false
	}
	return m
}

func (t *callTree) isLibrary(mapping *pprof.Mapping) bool {
	if t.isOurs {
		return !t.programs[mapping.File]
	}
	return mapping.File != t.parsed.Mapping[0].File
}

// spell writes each path once, and closes the sink.
func (t *callTree) spell(sink event.Sink) error {
	s := speller{table: t.in.Table, out: event.NewEmitter(sink), counted: map[countedMethod]event.MethodID{}}
	s.table.End = max(s.table.End, t.time)
	for thread, root := range t.roots {
		s.at = event.Event{Wall: s.at.Wall, Thread: event.ThreadID(thread), Rule: ruleSummed}
		for _, n := range root.callees {
			s.spell(n)
		}
	}
	return s.out.Close()
}

type speller struct {
	table   *event.Table
	out     *event.Emitter
	at      event.Event
	counted map[countedMethod]event.MethodID
}

type countedMethod struct {
	method event.MethodID
	calls  uint64
}

func (s *speller) spell(n *treeNode) {
	key := countedMethod{n.method, n.calls}
	if _, isKnown := s.counted[key]; !isKnown {
		s.counted[key] = n.method
		if n.calls > 1 {
			m := *s.table.Method(n.method)
			m.MoreCalls = n.calls - 1
			s.counted[key] = s.table.AddStandIn(m)
		}
	}
	s.write(event.Enter, s.counted[key])
	s.at.Wall += n.time
	s.at.CPU += n.time
	for _, callee := range n.callees {
		s.spell(callee)
	}
	s.write(event.Exit, s.counted[key])
}

func (s *speller) write(action event.Action, method event.MethodID) {
	s.at.Action, s.at.Method = action, method
	*s.out.Add() = s.at
}
