package event

import (
	"fmt"
	"slices"
	"strconv"
)

var (
	ruleUnwound = NewRule("unwound by the exit of a call further down the stack")
	ruleEarly   = NewRule("began before tracing did, as it has only an exit")
)

// Balancer makes a stream of the entries and exits that a file lists. An exit
// with no entry is dropped and counted, unless [Balancer.Begin] was told of it. One
// that names a deeper call unwinds to it, and what is open at the end is closed there.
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
	early     []MethodID // the open calls below the Stack, the innermost first
}

// Innermost stands for the method of an exit that does not name one.
const Innermost MethodID = 1<<32 - 1

// NewBalancer returns a Balancer that writes to sink.
func NewBalancer(table *Table, sink Sink) *Balancer {
	return &Balancer{table: table, out: NewEmitter(sink)}
}

// Begin opens a thread's [EarlyCalls] at the time of its first event, which is to be added next.
func (b *Balancer) Begin(first Event, early []MethodID) error {
	if len(early) > MaxDepth {
		return ErrTooDeep
	}
	t := b.advance(first.Thread, first.Wall, first.CPU)
	t.early = early
	for _, m := range slices.Backward(early) {
		*b.out.Add() = Event{Wall: t.wall, CPU: t.cpu, Method: m, Thread: first.Thread, Rule: ruleEarly}
	}
	return b.out.Err()
}

// Add takes the next event. A clock that steps back stands still instead.
func (b *Balancer) Add(e *Event) error {
	t := b.advance(e.Thread, e.Wall, e.CPU)
	if e.Action == Enter {
		if t.Len()+len(t.early) == MaxDepth {
			return ErrTooDeep
		}
		t.Push(e.Method)
		t.fill(b.out.Add(), e.Thread, e.Method, Enter, e.Rule)
		return b.out.Err()
	}
	if t.Len() == 0 && len(t.early) > 0 && t.early[0] == e.Method {
		b.closeEarly(e.Thread, e.Action, e.Rule)
		return b.out.Err()
	}
	depth := t.Len() - 1
	if e.Method != Innermost {
		depth = t.Find(e.Method)
	}
	if depth < 0 {
		b.stray++
		if b.misnamed == nil && t.Len() > 0 {
			b.misnamed = new(*e)
		}
		return nil
	}
	if t.Len() > depth+1 {
		b.closeTo(e.Thread, depth+1, Unwind, ruleUnwound)
	}
	t.fill(b.out.Add(), e.Thread, t.Pop(), e.Action, e.Rule)
	return b.out.Err()
}

// OpenCalls returns the method of each call that has had no exit so far.
func (b *Balancer) OpenCalls() []MethodID {
	var open []MethodID
	for i := range b.threads {
		open = append(open, b.threads[i].calls...)
	}
	return open
}

// Switch moves a thread's clocks on to where it starts or stops running.
func (b *Balancer) Switch(thread ThreadID, wall, cpu uint64) {
	t := b.advance(thread, wall, cpu)
	b.out.Switch(thread, 0, t.wall, t.cpu)
}

func (b *Balancer) advance(thread ThreadID, wall, cpu uint64) *balancedThread {
	t := At(&b.threads, thread)
	t.wall, t.cpu = max(t.wall, wall), max(t.cpu, cpu)
	return t
}

// fill sets an event's fields one by one, which is measurably faster than copying one.
func (t *balancedThread) fill(e *Event, thread ThreadID, method MethodID, action Action, rule Rule) {
	e.Wall = t.wall
	e.CPU = t.cpu
	e.Method = method
	e.Thread = thread
	e.Action = action
	e.Rule = rule
}

func (b *Balancer) closeTo(thread ThreadID, depth int, action Action, rule Rule) {
	t := &b.threads[thread]
	for t.Len() > depth {
		t.fill(b.out.Add(), thread, t.Pop(), action, rule)
	}
}

func (b *Balancer) closeEarly(thread ThreadID, action Action, rule Rule) {
	t := &b.threads[thread]
	t.fill(b.out.Add(), thread, t.early[0], action, rule)
	t.early = t.early[1:]
}

// Close ends the stream at a wall time, or at its last event if that is later.
func (b *Balancer) Close(end uint64) error {
	for _, t := range b.threads {
		end = max(end, t.wall)
	}
	for id := range b.threads {
		b.threads[id].wall = end
		b.closeTo(ThreadID(id), 0, Exit, OpenAtEnd)
		for len(b.threads[id].early) > 0 {
			b.closeEarly(ThreadID(id), Exit, OpenAtEnd)
		}
	}
	b.table.End = end
	if e := b.misnamed; e != nil {
		b.table.Warn(fmt.Sprintf("dropped %s with no entry; at %d one names %q, which is not among the open calls",
			countExits(b.stray), e.Wall, b.table.Method(e.Method).BareName()))
	} else {
		b.table.WarnOfStrayExits(b.stray)
	}
	return b.out.Close()
}

// WarnOfStrayExits notes how many exits were dropped, if any were.
func (t *Table) WarnOfStrayExits(count int) {
	if count > 0 {
		t.Warn("dropped " + countExits(count) + " with no entry, as when tracing begins inside a call")
	}
}

// countExits writes "1 exit" or "1,024 exits". Package words is not imported, as it depends on a file format.
func countExits(n int) string {
	if n == 1 {
		return "1 exit"
	}
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits + " exits"
}
