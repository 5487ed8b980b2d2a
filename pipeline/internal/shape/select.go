package shape

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Select keeps the threads and functions that match an Include pattern of their
// sort, if there is one, and no Exclude pattern. A removed frame's time goes to
// its nearest kept caller.
type Select struct {
	Next             event.Sink
	Table            *event.Table
	Include, Exclude []*Pattern
	Windowed         bool // the stream is only a window of the trace

	threads memo[event.ThreadID]
	methods memo[event.MethodID]
}

// SelectJava returns a filter that keeps only Java frames, or all but those.
func SelectJava(next event.Sink, table *event.Table, java bool) *Select {
	wanted := &Pattern{used: true, method: func(m *event.Method) bool { return (m.Kind == event.Java) == java }}
	return &Select{Next: next, Table: table, Include: []*Pattern{wanted}}
}

// WantsSwitches asks for them on behalf of the next sink.
func (s *Select) WantsSwitches() bool { return event.WantsSwitches(s.Next) }

func (s *Select) Write(batch []event.Event) error {
	return s.Next.Write(slices.DeleteFunc(batch, func(e event.Event) bool {
		if e.Action == event.Switch {
			return !s.threads.get(e.Thread, s.keepsThread)
		}
		thread, method := s.threads.get(e.Thread, s.keepsThread), s.methods.get(e.Method, s.keepsMethod)
		return !thread || !method
	}))
}

func (s *Select) keepsThread(id event.ThreadID) bool {
	return s.keeps(func(p *Pattern) (applies, matches bool) {
		return p.thread != nil, p.thread != nil && p.thread(s.Table.Thread(id))
	})
}

func (s *Select) keepsMethod(id event.MethodID) bool {
	return s.keeps(func(p *Pattern) (applies, matches bool) {
		return p.method != nil, p.method != nil && p.method(s.Table.Method(id))
	})
}

func (s *Select) keeps(test func(*Pattern) (applies, matches bool)) bool {
	try := func(patterns []*Pattern) (anyApplies, anyMatches bool) {
		for _, p := range patterns {
			applies, matches := test(p)
			p.used = p.used || matches
			anyApplies, anyMatches = anyApplies || applies, anyMatches || matches
		}
		return anyApplies, anyMatches
	}
	restricted, included := try(s.Include)
	_, excluded := try(s.Exclude)
	return !excluded && (included || !restricted)
}

// Close warns of patterns that matched nothing, as they are often misspelled.
func (s *Select) Close() error {
	var unused []string
	for _, p := range slices.Concat(s.Include, s.Exclude) {
		if !p.used && p.text != KernelGroup {
			unused = append(unused, p.text)
		}
	}
	searched := "the trace"
	if s.Windowed {
		searched = "that part of the trace"
	}
	if len(unused) > 0 {
		s.Table.Warn("nothing in " + searched + " matches " + words.List(unused))
	}
	return s.Next.Close()
}
