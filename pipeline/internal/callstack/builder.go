// Package callstack rebuilds calls from what an emulator executed: blocks,
// exceptions and method records go in, and events come out.
//
// Each thread has a native stack, which follows the instructions, and a Java
// stack, which follows the VM's records. They are kept apart, and merged into
// the stack that is shown. docs/architecture.md gives the rules.
package callstack

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
)

// builder holds the threads of one CPU, and the clock.
type builder struct {
	out     *event.Emitter
	table   *event.Table
	names   *naming.Namer
	now     uint64
	running *thread
	since   uint64 // when the running thread began its turn
	threads []*thread
	// strayExits counts exits of Java methods whose entry was not seen.
	strayExits int
}

type thread struct {
	id  event.ThreadID
	ran uint64 // time run in earlier turns

	stack []frame
	// lastBlock is the block whose branch is still to be followed, if the thread
	// was stopped without an exception; else 0.
	lastBlock uint32
	// newProgram is set from an exec until the thread is back in user mode.
	newProgram bool

	shown []event.MethodID
	javaStack
}

// moment is a time on both of a thread's clocks.
type moment struct{ wall, cpu uint64 }

func newBuilder(table *event.Table, library *naming.Library, sink event.Sink) *builder {
	return &builder{out: event.NewEmitter(sink), table: table, names: naming.NewNamer(library, table)}
}

func (b *builder) newThread(facts event.Thread) *thread {
	id, err := b.table.AddThread(facts)
	b.out.Fail(err)
	t := &thread{id: id}
	b.threads = append(b.threads, t)
	return t
}

// run gives the CPU to a thread from now on.
func (b *builder) run(t *thread) {
	if old := b.running; old != nil {
		b.settle(old)
		old.ran += b.now - b.since
		b.out.Switch(old.id, b.now, old.ran)
	}
	b.out.Switch(t.id, b.now, t.ran)
	b.running, b.since = t, b.now
}

func (b *builder) clocks(t *thread) moment {
	switch {
	case t.entering:
		return t.entry.at
	case t == b.running:
		return moment{b.now, t.ran + b.now - b.since}
	}
	return moment{b.now, t.ran}
}

// open adds a frame to the shown stack.
func (b *builder) open(t *thread, method event.MethodID) {
	if len(t.shown) == event.MaxDepth {
		b.out.Fail(event.ErrTooDeep)
	}
	at := b.clocks(t)
	t.shown = append(t.shown, method)
	*b.out.Add() = event.Event{Wall: at.wall, CPU: at.cpu, Method: method, Thread: t.id, Action: event.Enter}
}

// closeTo takes frames off the shown stack until depth are left.
func (b *builder) closeTo(t *thread, depth int, action event.Action) {
	at := b.clocks(t)
	for i := len(t.shown) - 1; i >= depth; i-- {
		*b.out.Add() = event.Event{Wall: at.wall, CPU: at.cpu, Method: t.shown[i], Thread: t.id, Action: action}
		t.shown = t.shown[:i]
	}
}

// end closes all of a thread's calls.
func (b *builder) end(t *thread) {
	b.settle(t)
	b.closeTo(t, 0, event.Exit)
	*t = thread{id: t.id, ran: t.ran}
}

// finish ends the stream now.
func (b *builder) finish() error {
	if b.running != nil {
		b.end(b.running)
	}
	for _, t := range b.threads {
		b.end(t)
	}
	b.table.End = b.now
	b.names.WarnOfGaps()
	b.table.WarnOfStrayExits(b.strayExits)
	return b.out.Close()
}
