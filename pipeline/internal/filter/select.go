package filter

import (
	"fmt"
	"maps"
	"slices"

	"emutrace/pipeline/internal/ending"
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
	Windowed         bool // the stream is only a part of the trace

	waiting  []event.Event
	verdicts map[event.ThreadID]bool
	threads  memo[event.ThreadID]
	methods  memo[event.MethodID]
}

// SelectJava returns a filter that keeps only Java frames, or all but those.
func SelectJava(next event.Sink, table *event.Table, java bool) *Select {
	wanted := &Pattern{used: true, method: func(m *event.Method) bool { return (m.Kind == event.Java) == java }}
	return &Select{Next: next, Table: table, Include: []*Pattern{wanted}}
}

// WantsSwitches asks for them on behalf of the next sink.
func (s *Select) WantsSwitches() bool { return event.WantsSwitches(s.Next) }

// Write holds events back if threads go by name, as one gets its name only once it has run a little.
func (s *Select) Write(batch []event.Event) error {
	const delay = 1 << 17
	if !slices.ContainsFunc(slices.Concat(s.Include, s.Exclude), (*Pattern).isThreadName) {
		return s.pass(batch)
	}
	s.waiting = append(s.waiting, batch...)
	if len(s.waiting) < 2*delay {
		return nil
	}
	err := s.pass(s.waiting[:delay])
	s.waiting = slices.Delete(s.waiting, 0, delay)
	return err
}

func (s *Select) pass(batch []event.Event) error {
	return s.Next.Write(slices.DeleteFunc(batch, func(e event.Event) bool {
		// Both are asked, so that a pattern counts as used even if the other sort removes the event.
		keepsThread := s.threads.get(e.Thread, s.judgeThread)
		keepsMethod := !e.Action.IsCall() || s.methods.get(e.Method, s.keepsMethod)
		return !keepsThread || !keepsMethod
	}))
}

func (s *Select) judgeThread(id event.ThreadID) bool {
	if s.verdicts == nil {
		s.verdicts = map[event.ThreadID]bool{}
	}
	s.verdicts[id] = s.keepsThread(id)
	return s.verdicts[id]
}

func (s *Select) keepsThread(id event.ThreadID) bool {
	return keeps(s, s.Table.Thread(id), func(p *Pattern) func(event.Thread) bool { return p.thread })
}

func (s *Select) keepsMethod(id event.MethodID) bool {
	return keeps(s, s.Table.Method(id), func(p *Pattern) func(*event.Method) bool { return p.method })
}

// keeps judges a thread or a method. matcherOf returns nil for a pattern of the other sort.
func keeps[T event.Thread | *event.Method](s *Select, subject T, matcherOf func(*Pattern) func(T) bool) bool {
	anyMatches := func(patterns []*Pattern) (found bool) {
		for _, p := range patterns {
			if matches := matcherOf(p); matches != nil && matches(subject) {
				p.used = true
				found = true
			}
		}
		return found
	}
	included, excluded := anyMatches(s.Include), anyMatches(s.Exclude)
	restricted := slices.ContainsFunc(s.Include, func(p *Pattern) bool { return matcherOf(p) != nil })
	return !excluded && (included || !restricted)
}

// Close warns of patterns that matched nothing, as they are often misspelled.
func (s *Select) Close() error {
	if err := s.pass(s.waiting); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(s.verdicts)) {
		if s.keepsThread(id) != s.verdicts[id] {
			s.Table.Outcome.Qualify(ending.Untraced, fmt.Sprintf("the thread %s got that name late, and was filtered by "+
				"its earlier one; give its pid instead", s.Table.Thread(id).Caption()))
		}
	}
	var unused []string
	for _, p := range slices.Concat(s.Include, s.Exclude) {
		if !p.used && p.text != KernelGroup {
			unused = append(unused, p.text)
		}
	}
	if len(unused) > 0 {
		s.Table.Warn("nothing in " + searched(s.Windowed) + " matches " + words.List(unused))
	}
	return s.Next.Close()
}

// searched names what a pattern was looked for in.
func searched(windowed bool) string {
	if windowed {
		return "that part of the trace"
	}
	return "the trace"
}
