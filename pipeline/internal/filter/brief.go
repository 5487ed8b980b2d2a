package filter

import (
	"slices"

	"emutrace/pipeline/internal/event"
)

// DropBrief removes the calls that last less than a wall time. Their time goes
// to their callers. An entry is held back until its call has lasted long enough.
type DropBrief struct {
	next     event.Sink
	out      *event.Emitter
	shortest uint64
	threads  []briefThread
}

type briefThread struct {
	held []event.Event // its innermost entries, and the runs and switches among them
}

// NewDropBrief returns the filter.
func NewDropBrief(next event.Sink, shortest uint64) *DropBrief {
	return &DropBrief{next: next, out: event.NewEmitter(next), shortest: shortest}
}

// SetShortest changes the limit, before the first event.
func (d *DropBrief) SetShortest(shortest uint64) { d.shortest = shortest }

// WantsSwitches asks for them on behalf of the next sink.
func (d *DropBrief) WantsSwitches() bool { return event.WantsSwitches(d.next) }

func (d *DropBrief) Write(batch []event.Event) error {
	for _, e := range batch {
		t := event.At(&d.threads, e.Thread)
		for len(t.held) > 0 && (!t.held[0].Action.IsCall() || e.Wall-t.held[0].Wall >= d.shortest) {
			*d.out.Add() = t.held[0]
			t.held = t.held[1:]
		}
		switch {
		case e.Action == event.Enter || !e.Action.IsCall() && len(t.held) > 0:
			t.held = append(t.held, e)
		case len(t.held) > 0:
			t.dropInnermost()
		default:
			*d.out.Add() = e
		}
	}
	return d.out.Err()
}

// dropInnermost forgets the last entry, and keeps what followed it.
func (t *briefThread) dropInnermost() {
	i := len(t.held) - 1
	for t.held[i].Action != event.Enter {
		i--
	}
	t.held = slices.Delete(t.held, i, i+1)
}

func (d *DropBrief) Close() error { return d.out.Close() }
