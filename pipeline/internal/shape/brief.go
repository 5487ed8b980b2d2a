package shape

import "emutrace/pipeline/internal/event"

// DropBrief removes the calls that last less than a wall time. Their time goes
// to their callers. An entry is held back until its call has lasted long enough.
type DropBrief struct {
	out      *event.Emitter
	shortest uint64
	held     [][]event.Event // each thread's innermost entries
}

// NewDropBrief returns the filter.
func NewDropBrief(next event.Sink, shortest uint64) *DropBrief {
	return &DropBrief{out: event.NewEmitter(next), shortest: shortest}
}

func (d *DropBrief) Write(batch []event.Event) error {
	for _, e := range batch {
		held := event.At(&d.held, e.Thread)
		for len(*held) > 0 && e.Wall-(*held)[0].Wall >= d.shortest {
			*d.out.Add() = (*held)[0]
			*held = (*held)[1:]
		}
		switch {
		case e.Action == event.Enter:
			*held = append(*held, e)
		case len(*held) > 0:
			*held = (*held)[:len(*held)-1]
		default:
			*d.out.Add() = e
		}
	}
	return d.out.Err()
}

func (d *DropBrief) Close() error { return d.out.Close() }
