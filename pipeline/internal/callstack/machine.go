// Package callstack is the stack machine: it rebuilds calls from the blocks that a processor ran.
//
// A source defines each block once, switches to a thread, and runs blocks on it. The machine
// follows the branch at the end of each block, and writes an event for every frame that opens
// or closes. It knows no file format and no operating system. What an exception or a signal
// means is left to a [Guest], which changes a stack through the methods of [Thread].
// docs/architecture.md gives the rules.
package callstack

import "emutrace/pipeline/internal/event"

// Namer enters native functions in the table.
type Namer interface {
	// Native returns the method of a frame that is entered at a location. called says that a call went there.
	Native(at event.Location, called bool) (event.MethodID, error)
}

// Guest has the rules that depend on an operating system or a processor.
type Guest interface {
	// Resume follows an instruction that returns from an exception.
	Resume(t *Thread, to *Site)
	// StrayReturn may follow a return to an address that no frame remembers, and reports whether it did.
	StrayReturn(t *Thread, to *Site) bool
}

// Machine holds the blocks and threads of a run. One thread runs at a time.
// Its first error sticks, so a source need only check Err now and then.
type Machine struct {
	// Now is the wall time, which a source moves forward.
	Now uint64
	// SP is the stack pointer as the current block begins, or 0 if the source does not know it.
	// LastSP is the same for the block before.
	SP, LastSP uint64
	// CallPushes is how many bytes a call instruction pushes.
	CallPushes uint64
	// Asked, if not nil, hears of the [Site.Import] that leads to a location, before a frame there is first named.
	Asked func(at event.Location, name string)

	out     *event.Emitter
	table   *event.Table
	names   Namer
	guest   Guest
	blocks  []block
	threads []*Thread
	running *Thread
	since   uint64 // when the running thread began its turn

	interrupts map[event.MethodID]event.MethodID // the marked twins of methods
	stepByStep bool                              // no fast path is taken, so that a test can compare the two
	strayExits int                               // exits of Java methods whose entry was not seen

	hasCode bool // some block has positions, so runs are written
	tails   map[codeTail]event.CodeID
}

// New returns a machine that writes to sink. The guest may be nil for code that takes no exceptions.
func New(table *event.Table, names Namer, guest Guest, sink event.Sink) *Machine {
	noBlock := block{quietIn: noFunction}
	return &Machine{
		out: event.NewEmitter(sink), table: table, names: names, guest: guest, blocks: []block{noBlock},
		interrupts: map[event.MethodID]event.MethodID{}, tails: map[codeTail]event.CodeID{},
	}
}

// Begin sets the time at which the run starts, if that is not 0.
func (m *Machine) Begin(time uint64) {
	m.table.Start = time
	m.since = time
	m.Now = time
}

// NewThread returns a thread with an empty stack.
func (m *Machine) NewThread(facts event.Thread) *Thread {
	id, err := m.table.AddThread(facts)
	m.Fail(err)
	t := &Thread{ID: id, m: m}
	m.threads = append(m.threads, t)
	return t
}

// Threads returns all threads, the oldest first.
func (m *Machine) Threads() []*Thread { return m.threads }

// Running returns the thread that was last switched to, or nil.
func (m *Machine) Running() *Thread { return m.running }

// Switch gives the processor to a thread from now on.
func (m *Machine) Switch(t *Thread) {
	m.Idle(m.Now)
	m.out.Switch(t.ID, m.Now, t.ran)
	m.running = t
}

// Idle ends the running thread's turn, and then sets the clock. That may go back, for a thread of another processor.
func (m *Machine) Idle(time uint64) {
	if old := m.running; old != nil {
		old.showPendingEntry()
		old.ran += m.Now - m.since
		old.leftAt = max(old.leftAt, m.Now)
		m.out.Switch(old.ID, m.Now, old.ran)
	}
	m.running = nil
	m.since = time
	m.Now = time
}

// DropNative closes the native frames of all threads, and keeps the Java ones.
func (m *Machine) DropNative(rule event.Rule) {
	m.running.showPendingEntry()
	for _, t := range m.threads {
		t.PopTo(0, rule)
		t.Pending = NoBlock
	}
}

// Fail spoils the run, unless err is nil or the run is spoiled already.
func (m *Machine) Fail(err error) { m.out.Fail(err) }

// Err returns what spoiled the run, if anything has.
func (m *Machine) Err() error { return m.out.Err() }

// Finish closes all open calls now, and then the sink.
func (m *Machine) Finish() error {
	if m.running != nil {
		m.running.End(byEndOfTrace)
	}
	for _, t := range m.threads {
		t.End(byEndOfTrace)
	}
	m.table.End = m.Now
	m.table.WarnOfStrayExits(m.strayExits)
	return m.out.Close()
}
