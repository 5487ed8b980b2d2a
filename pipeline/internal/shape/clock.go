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
