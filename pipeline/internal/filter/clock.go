package filter

import "emutrace/pipeline/internal/event"

// Sample makes a thread's clock count the samples taken of it, one at the end of every Interval of its time.
type Sample struct {
	Next      event.Sink
	Table     *event.Table
	Interval  uint64
	Megahertz float64 // if not 0, the Interval of a stream of cycles or instructions is in microseconds
}

func (s *Sample) Write(batch []event.Event) error {
	scale := s.Table.Unit.Microseconds(s.Megahertz)
	for i := range batch {
		batch[i].CPU = scale.Ticks(batch[i].CPU) / s.Interval
	}
	return s.Next.Write(batch)
}

func (s *Sample) Close() error { return s.Next.Close() }

// WallTime puts wall time in the place of thread time, so that a call is also charged for its waiting.
// It must come before the filters that take time off a thread's clock.
type WallTime struct{ event.Sink }

// WantsSwitches asks for them on behalf of the next sink.
func (w WallTime) WantsSwitches() bool { return event.WantsSwitches(w.Sink) }

func (w WallTime) Write(batch []event.Event) error {
	for i := range batch {
		batch[i].CPU = batch[i].Wall
	}
	return w.Sink.Write(batch)
}

// Prelude calls Begin before the first event passes, which is when a table's unit and clocks are known.
type Prelude struct {
	event.Sink
	Begin func() error

	begun bool
}

// WantsSwitches asks for them on behalf of the next sink.
func (p *Prelude) WantsSwitches() bool { return event.WantsSwitches(p.Sink) }

func (p *Prelude) Write(batch []event.Event) error {
	if len(batch) == 0 {
		return nil
	}
	if !p.begun {
		p.begun = true
		if err := p.Begin(); err != nil {
			return err
		}
	}
	return p.Sink.Write(batch)
}
