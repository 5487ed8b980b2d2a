package filter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Focus keeps the calls of some functions and what runs under them. A thread's clock
// runs only inside those calls, so that what came before leaves no mark on it.
type Focus struct {
	next     event.Sink
	table    *event.Table
	patterns []*Pattern
	windowed bool
	// MayMiss lets a name match nothing, as long as another matches.
	MayMiss bool

	// inside is the next sink as a lender, and outside takes all other calls, only so that it too can lend cursors.
	inside, outside profile.Lender
	dropped         *profile.Builder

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

// WantsSwitches asks for them on behalf of the next sink.
func (f *Focus) WantsSwitches() bool { return event.WantsSwitches(f.next) }

func (f *Focus) Write(batch []event.Event) error {
	kept := batch[:0]
	for _, e := range batch {
		t := event.At(&f.threads, e.Thread)
		// This is asked at any depth, as one focus may match only under another.
		focused := e.Action.IsCall() && f.focused.get(e.Method, f.matches)
		if t.depth == 0 && !focused {
			f.drop(&e)
			continue
		}
		if t.depth > 0 {
			t.cpu += e.CPU - t.last
		}
		t.last = e.CPU
		if e.Action == event.Enter {
			t.depth++
		} else if e.Action.IsCall() {
			t.depth--
		}
		e.CPU = t.cpu
		kept = append(kept, e)
	}
	return f.next.Write(kept)
}

func (f *Focus) drop(e *event.Event) {
	if f.dropped != nil && e.Action.IsCall() {
		f.dropped.Add(e)
	}
}

// LendFor makes it a [profile.Lender] on behalf of the next sink. A function in focus never comes to the cursors that
// are lent outside, so they do not know it, and its entry comes as an event.
func (f *Focus) LendFor(next profile.Lender) {
	f.dropped = profile.NewPoolingBuilder(f.table)
	f.inside = next
	f.outside = profile.Lending{Builder: f.dropped}
}

// Lend lends a cursor that cannot leave the focus, or one that cannot enter it.
func (f *Focus) Lend(loan profile.Loan) *profile.Cursor {
	t := event.At(&f.threads, loan.Thread)
	if t.depth == 0 {
		return f.outside.Lend(loan)
	}
	loan.Depth = t.depth
	loan.Behind = t.last - t.cpu
	return f.inside.Lend(loan)
}

// Reclaim ends a loan.
func (f *Focus) Reclaim(c *profile.Cursor) {
	if t := &f.threads[c.Thread]; t.depth > 0 {
		t.depth = c.Depth
		f.inside.Reclaim(c)
	}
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
	if unused < 0 || f.MayMiss && slices.ContainsFunc(f.patterns, func(p *Pattern) bool { return p.used }) {
		return f.next.Close()
	}
	var names []string
	for _, m := range f.seen {
		names = append(names, strings.TrimSuffix(m.BareName(), m.Signature))
	}
	typed := f.patterns[unused].text
	wayOut := cmp.Or(words.Resemblance(strings.Trim(typed, "*"), names),
		"it may have been inlined or have no symbol; 'emutrace report --top 0' lists the functions")
	return fmt.Errorf("%w in %s matches --focus %q; %s", ErrNoMatch, searched(f.windowed), typed, wayOut)
}

// ErrNoMatch is wrapped by the error for a pattern that is of no use. That shows only at the end of the stream.
var ErrNoMatch = errors.New("no function")
