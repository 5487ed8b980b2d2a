package shape

import "emutrace/pipeline/internal/event"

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
	unnamed memo[event.MethodID]
	twins   event.Twins
}

type tallyThread struct {
	stack     []bool // whether each open call is unnamed
	cpu, wall uint64
}

func (t *Tally) Write(batch []event.Event) error {
	for i := range batch {
		e := &batch[i]
		if e.Action == event.Run {
			continue
		}
		thread := event.At(&t.threads, e.Thread)
		depth := len(thread.stack)
		if depth > 0 {
			t.Time += e.CPU - thread.cpu
			t.Wall += e.Wall - thread.wall
			if thread.stack[depth-1] {
				t.Unnamed += e.CPU - thread.cpu
			}
		} else if thread.stack == nil {
			t.Threads++
		}
		thread.cpu, thread.wall = e.CPU, e.Wall
		if e.Action != event.Enter {
			thread.stack = thread.stack[:depth-1]
			continue
		}
		thread.stack = append(thread.stack, t.unnamed.get(t.twins.Join(t.Table, e.Method), t.isUnnamed))
		t.Calls++
		t.Deepest = max(t.Deepest, depth+1)
	}
	t.Methods = t.unnamed.asked
	return t.Next.Write(batch)
}

func (t *Tally) isUnnamed(id event.MethodID) bool { return t.Table.Method(id).Unnamed }

func (t *Tally) Close() error { return t.Next.Close() }
