package shape

import "emutrace/pipeline/internal/event"

// Microseconds turns a stream's cycles or instructions into time at a clock rate.
// The table has the new unit once the stream is closed.
type Microseconds struct {
	Next  event.Sink
	Table *event.Table
	Rate  event.Rate
}

func (m *Microseconds) Write(batch []event.Event) error {
	if m.Table.Unit.IsWork() {
		for i := range batch {
			e := &batch[i]
			e.Wall, e.CPU = m.Rate.Ticks(e.Wall), m.Rate.Ticks(e.CPU)
		}
	}
	return m.Next.Write(batch)
}

func (m *Microseconds) Close() error {
	if t := m.Table; t.Unit.IsWork() {
		t.Unit = event.Microseconds
		t.Start, t.End = m.Rate.Ticks(t.Start), m.Rate.Ticks(t.End)
	}
	return m.Next.Close()
}

// Sample makes a thread's clock count the samples taken of it, one at the end of
// every Interval of its time.
type Sample struct {
	Next     event.Sink
	Interval uint64
}

func (s *Sample) Write(batch []event.Event) error {
	for i := range batch {
		batch[i].CPU /= s.Interval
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
