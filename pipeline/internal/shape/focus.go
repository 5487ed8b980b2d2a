package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Focus keeps the calls of some functions and what runs under them. A thread's clock
// runs only inside those calls, so that what came before leaves no mark on it.
type Focus struct {
	next     event.Sink
	table    *event.Table
	patterns []*Pattern
	windowed bool

	threads []focusThread
	focused memo[event.MethodID]
	seen    []*event.Method
}

type focusThread struct {
	depth int    // of the open calls that are kept
	cpu   uint64 // the time spent in those, up to the last event
	last  uint64 // the incoming clock at that event
}

// NewFocus returns the filter for some names or globs. Windowed means that the
// stream is only a window of the trace.
func NewFocus(next event.Sink, table *event.Table, names []string, windowed bool) *Focus {
	f := &Focus{next: next, table: table, windowed: windowed}
	for _, name := range names {
		f.patterns = append(f.patterns, &Pattern{text: name, method: MethodMatcher(name)})
	}
	return f
}

func (f *Focus) Write(batch []event.Event) error {
	kept := batch[:0]
	for _, e := range batch {
		t := event.At(&f.threads, e.Thread)
		// This is asked at any depth, as one focus may match only under another.
		focused := e.Action != event.Run && f.focused.get(e.Method, f.matches)
		if t.depth == 0 && !focused {
			continue
		}
		if t.depth > 0 {
			t.cpu += e.CPU - t.last
		}
		t.last = e.CPU
		if e.Action == event.Enter {
			t.depth++
		} else if e.Action != event.Run {
			t.depth--
		}
		e.CPU = t.cpu
		kept = append(kept, e)
	}
	return f.next.Write(kept)
}

func (f *Focus) matches(id event.MethodID) (found bool) {
	m := f.table.Method(id)
	f.seen = append(f.seen, m)
	for _, p := range f.patterns {
		if p.method(m) {
			p.used = true
			found = true
		}
	}
	return found
}

// Close fails if a name matched nothing, as a gate on no function would always pass.
func (f *Focus) Close() error {
	unused := slices.IndexFunc(f.patterns, func(p *Pattern) bool { return !p.used })
	if unused < 0 {
		return f.next.Close()
	}
	var names []string
	for _, m := range f.seen {
		names = append(names, strings.TrimSuffix(m.BareName(), m.Signature))
	}
	typed := f.patterns[unused].text
	wayOut := cmp.Or(words.Resemblance(strings.Trim(typed, "*"), names),
		"it may have been inlined or have no symbol; 'emutrace report --top 0' lists the functions")
	return fmt.Errorf("no function in %s matches --focus %q; %s", searched(f.windowed), typed, wayOut)
}
