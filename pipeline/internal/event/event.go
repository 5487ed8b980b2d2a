// Package event defines the stream that every source produces and every filter and
// output consumes: entries and exits of calls, and a table that names their ids.
//
// A stream keeps these promises, which eventtest.Validator checks:
//   - An exit or unwind closes its thread's innermost open call, and no call stays open.
//   - No stack is deeper than [MaxDepth].
//   - Within a thread neither clock runs backwards, and no event is after the table's End.
//   - A method or thread is in the table before the first event that names it.
//   - Only a sink that asks for [Switch] events gets them, and likewise for [Run] events.
//   - A sink is closed at most once, and gets no events after that.
package event

// MethodID and ThreadID index a [Table].
type (
	MethodID uint32
	ThreadID uint16
)

// Action is what happened to a call.
type Action uint8

// The actions.
const (
	Enter Action = iota
	Exit
	Unwind // left by an exception or a long jump
	// Switch gives a thread's clocks as it starts or stops running. It has a [Core] in the place of a method.
	// Only a [SwitchSink] gets it.
	Switch
	// Run says that a thread runs some [Code] once, from now until its next event. It has that in the place of a
	// method, and is written only when source lines are wanted.
	Run
)

func (a Action) String() string { return [...]string{"enter", "exit", "unwind", "switch", "run"}[a] }

// IsCall is true of entries and exits, which name a method.
func (a Action) IsCall() bool { return a <= Unwind }

// Core numbers the processors of a machine from 1. It is 0 where none is known, as under a kernel that is not traced.
type Core uint16

// Event is one entry or exit.
type Event struct {
	Wall   uint64
	CPU    uint64 // how long its thread has run
	Method MethodID
	Thread ThreadID
	Action Action
	Rule   Rule // filters leave it as it is
}

// Core returns that of a [Switch].
func (e *Event) Core() Core { return Core(e.Method) }

// Sink takes a stream in batches.
type Sink interface {
	// Write may change the batch, but must not keep it.
	Write(batch []Event) error
	// Close follows the last batch. The table is complete by then.
	Close() error
}

// SwitchSink is a Sink that may want to know when threads run. A source that
// knows then writes a [Switch] for both threads whenever the CPU changes hands.
type SwitchSink interface {
	Sink
	WantsSwitches() bool
}

// WantsSwitches reports whether a sink asks for [Switch] events.
func WantsSwitches(sink Sink) bool {
	s, ok := sink.(SwitchSink)
	return ok && s.WantsSwitches()
}

const batchEvents = 1 << 12

// Emitter gathers single events into batches. It keeps its first error, so that
// a hot loop need not check each event.
type Emitter struct {
	sink  Sink
	batch []Event
	err   error

	wantsSwitches bool
}

// NewEmitter returns an Emitter that writes to sink.
func NewEmitter(sink Sink) *Emitter {
	return &Emitter{sink: sink, batch: make([]Event, 0, batchEvents), wantsSwitches: WantsSwitches(sink)}
}

// Add returns the place of the stream's next event, for the caller to fill.
// That is measurably faster than passing the event in.
func (e *Emitter) Add() *Event {
	if len(e.batch) == batchEvents {
		e.Flush()
	}
	e.batch = e.batch[:len(e.batch)+1]
	return &e.batch[len(e.batch)-1]
}

// Switch notes that a thread starts or stops running, if the sink wants to know.
func (e *Emitter) Switch(thread ThreadID, core Core, wall, cpu uint64) {
	if e.wantsSwitches {
		*e.Add() = Event{Wall: wall, CPU: cpu, Method: MethodID(core), Thread: thread, Action: Switch}
	}
}

// Flush gives the sink the events that have been gathered.
func (e *Emitter) Flush() {
	switch p, isPipe := e.sink.(*pipe); {
	case e.err != nil || len(e.batch) == 0:
	case isPipe:
		e.batch, e.err = p.exchange(e.batch)
	default:
		e.err = e.sink.Write(e.batch)
	}
	e.batch = e.batch[:0]
}

// Fail stops the stream with err, unless err is nil or the stream has failed already.
func (e *Emitter) Fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Err returns the stream's first error, if it has had one.
func (e *Emitter) Err() error { return e.err }

// Close ends the stream.
func (e *Emitter) Close() error {
	e.Flush()
	if e.err != nil {
		return e.err
	}
	return e.sink.Close()
}

// Discard is a Sink for a pass that wants only the table.
type Discard struct{}

func (Discard) Write([]Event) error { return nil }
func (Discard) Close() error        { return nil }

// At returns the element of a slice indexed by id, growing the slice to hold it.
func At[S ~[]E, E any, ID ~uint16 | ~uint32](slice *S, id ID) *E {
	if missing := int(id) + 1 - len(*slice); missing > 0 {
		*slice = append(*slice, make(S, missing)...)
	}
	return &(*slice)[id]
}
