package event

import (
	"fmt"

	"emutrace/pipeline/internal/words"
)

// Balancer makes a stream of the entries and exits that a file lists. An exit
// with no entry is dropped and counted, one that names a deeper call unwinds to
// it, and what is open at the end is closed there.
type Balancer struct {
	table   *Table
	out     *Emitter
	threads []balancedThread
	stray   int
	// misnamed is the first stray exit that came inside some other call.
	misnamed *Event
}

type balancedThread struct {
	Stack
	wall, cpu uint64
}

// Innermost stands for the method of an exit that does not name one.
const Innermost MethodID = 1<<32 - 1

// NewBalancer returns a Balancer that writes to sink.
func NewBalancer(table *Table, sink Sink) *Balancer {
	return &Balancer{table: table, out: NewEmitter(sink)}
}

// Add takes the next event. A clock that steps back stands still instead.
func (b *Balancer) Add(e Event) error {
	b.advance(e.Thread, e.Wall, e.CPU)
	t := &b.threads[e.Thread]
	if e.Action == Enter {
		if t.Len() == MaxDepth {
			return ErrTooDeep
		}
		t.Push(e.Method)
		*b.out.Add() = Event{Wall: t.wall, CPU: t.cpu, Method: e.Method, Thread: e.Thread}
		return b.out.Err()
	}
	depth := t.Len() - 1
	if e.Method != Innermost {
		depth = t.Find(e.Method)
	}
	if depth < 0 {
		if b.stray++; b.misnamed == nil && t.Len() > 0 {
			b.misnamed = new(e)
		}
		return nil
	}
	b.closeTo(e.Thread, depth+1, Unwind)
	b.closeTo(e.Thread, depth, e.Action)
	return b.out.Err()
}

// IsOpen reports whether a thread is inside a call of a method.
func (b *Balancer) IsOpen(thread ThreadID, m MethodID) bool {
	return At(&b.threads, thread).Find(m) >= 0
}

// Err returns the sink's error, if it has had one.
func (b *Balancer) Err() error { return b.out.Err() }

// OpenCalls returns how many calls have had no exit so far.
func (b *Balancer) OpenCalls() int {
	count := 0
	for i := range b.threads {
		count += b.threads[i].Len()
	}
	return count
}

// Switch moves a thread's clocks on to where it starts or stops running.
func (b *Balancer) Switch(thread ThreadID, wall, cpu uint64) {
	b.advance(thread, wall, cpu)
	t := &b.threads[thread]
	b.out.Switch(thread, t.wall, t.cpu)
}

func (b *Balancer) advance(thread ThreadID, wall, cpu uint64) {
	t := At(&b.threads, thread)
	t.wall, t.cpu = max(t.wall, wall), max(t.cpu, cpu)
}

func (b *Balancer) closeTo(thread ThreadID, depth int, action Action) {
	for t := &b.threads[thread]; t.Len() > depth; {
		*b.out.Add() = Event{Wall: t.wall, CPU: t.cpu, Method: t.Pop(), Thread: thread, Action: action}
	}
}

// Close ends the stream at a wall time, or at its last event if that is later.
func (b *Balancer) Close(end uint64) error {
	for _, t := range b.threads {
		end = max(end, t.wall)
	}
	for id := range b.threads {
		b.threads[id].wall = end
		b.closeTo(ThreadID(id), 0, Exit)
	}
	b.table.End = end
	if e := b.misnamed; e != nil {
		b.table.Warn(fmt.Sprintf("dropped %s with no entry; at %d one names %q, which is not among the open calls",
			words.Count(b.stray, "exit"), e.Wall, b.table.Method(e.Method).BareName()))
	} else {
		b.table.WarnOfStrayExits(b.stray)
	}
	return b.out.Close()
}

// WarnOfStrayExits notes how many exits were dropped, if any were.
func (t *Table) WarnOfStrayExits(count int) {
	if count > 0 {
		t.Warn(fmt.Sprintf("dropped %s with no entry, as when tracing begins inside a call", words.Count(count, "exit")))
	}
}
