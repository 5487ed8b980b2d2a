package filter

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// Tally counts what passes through it.
type Tally struct {
	Next  event.Sink
	Table *event.Table

	Calls            uint64
	Threads, Methods int
	Deepest          int
	// Time is the thread time spent inside any call; Unnamed is the part of it
	// spent directly in code that has no name.
	Time, Unnamed uint64
	Wall          uint64 // as Time, on the wall clock

	threads []tallyThread
	methods []tallyMethod
	twins   event.Twins
}

type tallyThread struct {
	stack     []uint8 // for each open call, 1 if it is unnamed
	cpu, wall uint64
}

type tallyMethod struct {
	seen, counted bool
	unnamed       uint8 // 1 or 0, to multiply time by
	moreCalls     uint64
}

func (t *Tally) Write(batch []event.Event) error {
	for rest := batch; len(rest) > 0; {
		rest = rest[t.addTurn(rest):]
	}
	return t.Next.Write(batch)
}

// addTurn counts the first events, as long as they are of one thread, and returns how many that is.
func (t *Tally) addTurn(events []event.Event) (taken int) {
	id := events[0].Thread
	thread := event.At(&t.threads, id)
	stack, cpu, wall := thread.stack, thread.cpu, thread.wall
	for ; taken < len(events) && events[taken].Thread == id; taken++ {
		e := &events[taken]
		if e.Action == event.Run {
			continue
		}
		if len(stack) > 0 {
			t.Time += e.CPU - cpu
			t.Wall += e.Wall - wall
			t.Unnamed += (e.CPU - cpu) * uint64(stack[len(stack)-1])
		}
		cpu, wall = e.CPU, e.Wall
		if e.Action != event.Enter {
			stack = stack[:len(stack)-1]
			continue
		}
		if int(e.Method) >= len(t.methods) || !t.methods[e.Method].seen {
			t.see(e.Method)
		}
		stack = append(stack, t.methods[e.Method].unnamed)
		t.Calls += 1 + t.methods[e.Method].moreCalls
		t.Deepest = max(t.Deepest, len(stack))
	}
	if thread.stack == nil && stack != nil {
		t.Threads++
	}
	thread.stack, thread.cpu, thread.wall = stack, cpu, wall
	return taken
}

// see counts a method at its first call, unless its twin has been counted.
func (t *Tally) see(id event.MethodID) {
	if joined := event.At(&t.methods, t.twins.Join(t.Table, id)); !joined.counted {
		joined.counted = true
		t.Methods++
	}
	m := event.At(&t.methods, id)
	m.seen = true
	m.moreCalls = t.Table.Method(id).MoreCalls
	if t.Table.Method(id).Unnamed {
		m.unnamed = 1
	}
}

// AddProfile counts a stream that was summed without passing through the tally, which saves a pass over its events.
func (t *Tally) AddProfile(b *profile.Builder) {
	for _, id := range b.Called {
		t.see(id)
	}
	depths := make([]int32, len(b.Nodes))
	for id, n := range b.Nodes {
		if n.Method != profile.NoMethod {
			depths[id] = depths[n.Parent] + 1
			t.Deepest = max(t.Deepest, int(depths[id]))
			t.Calls += n.Calls
			t.Unnamed += n.Self * uint64(t.methods[n.Method].unnamed)
		}
	}
	t.Threads = b.Threads()
	t.Time = b.Time()
	t.Wall = b.Wall
}

func (t *Tally) Close() error { return t.Next.Close() }
