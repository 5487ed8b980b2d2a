package profile

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
)

// drawEvents returns the calls of two threads among three methods. Runs of code may come from any point on.
func drawEvents(t *rapid.T, table *event.Table) (events []event.Event) {
	var methods []event.MethodID
	var codes []event.CodeID
	for _, name := range []string{"a", "b", "c"} {
		method, _ := table.AddMethod(event.Method{Label: event.Label{Name: name}})
		methods = append(methods, method)
		codes = append(codes, table.AddCode(event.Code{Instructions: make([]event.Instruction, 1)}))
	}
	codes[0] = event.NoCode
	firstRun := rapid.IntRange(0, 300).Draw(t, "first run")
	var open [2][]event.MethodID
	var thread event.ThreadID
	for i, choice := range rapid.SliceOfN(rapid.IntRange(0, 29), 200, 200).Draw(t, "choices") {
		e := event.Event{Wall: uint64(2 * i), CPU: uint64(i), Thread: thread}
		stack := open[thread]
		switch kind := choice / 3; {
		case kind == 9:
			thread = 1 - thread
			continue
		case kind < 3 && i >= firstRun:
			e.Action, e.Method = event.Run, event.MethodID(codes[choice%3])
		case kind < 6 || len(stack) == 0:
			e.Action, e.Method = event.Enter, methods[choice%3]
			open[thread] = append(stack, e.Method)
		default:
			e.Action, e.Method = event.Exit, stack[len(stack)-1]
			open[thread] = stack[:len(stack)-1]
		}
		events = append(events, e)
	}
	return events
}

func TestTheShortWaysEqualAddingEventsOneByOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := new(event.Table)
		events := drawEvents(t, table)
		short, plain := NewBuilder(table), NewBuilder(table)
		for batch := range slices.Chunk(events, 50) {
			after := short.Follow(batch)
			for i := range batch {
				plain.Add(&batch[i])
				if want := plain.threads[batch[i].Thread].at; after[i] != want {
					t.Fatalf("after %+v the thread is in node %d, want %d", batch[i], after[i], want)
				}
			}
		}
		if err := errors.Join(short.Close(), plain.Close()); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(&short.Profile, &plain.Profile) || short.Wall != plain.Wall {
			t.Fatalf("the short ways gave %+v\none by one gave %+v", short.Nodes, plain.Nodes)
		}
	})
}

func TestLateThreadsOfOneNameShareTheirPaths(t *testing.T) {
	table := new(event.Table)
	method, _ := table.AddMethod(event.Method{Label: event.Label{Name: "f"}})
	b := NewPoolingBuilder(table)
	for pid, depth := range []int{manyPaths, 1, 1, 1} {
		thread, _ := table.AddThread(event.Thread{PID: int64(pid), Name: "sh"})
		enter, exit := event.Event{Thread: thread, Method: method}, event.Event{Thread: thread, Action: event.Exit, CPU: 5}
		b.Follow(slices.Concat(slices.Repeat([]event.Event{enter}, depth), slices.Repeat([]event.Event{exit}, depth)))
	}
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	pooled := b.Children(Root)[0]
	if name := b.Thread(pooled).Caption(); name != "sh (3 threads)" || b.Nodes[pooled].Total != 15 || b.Threads() != 4 {
		t.Errorf("%s has %d, of %d threads", name, b.Nodes[pooled].Total, b.Threads())
	}
}
