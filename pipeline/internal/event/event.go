// Package event is the pipeline's narrow waist. Every source ends in a stream
// of events and a table that names their ids; every filter and output takes
// only those two.
//
// A stream is balanced: each exit closes its thread's innermost open call, and
// no call stays open. Within a thread neither clock runs backwards.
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
	// Switch is no call's event: it gives a thread's clocks as it starts or stops
	// running. Only a [SwitchSink] gets it.
	Switch
)

func (a Action) String() string { return [...]string{"enter", "exit", "unwind", "switch"}[a] }

// Event is one entry or exit.
type Event struct {
	Wall   uint64
	CPU    uint64 // how long its thread has run
	Method MethodID
	Thread ThreadID
	Action Action
	Rule   Rule
}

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

// Emitter gathers single events into batches. Its first error sticks, so that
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
		e.flush()
	}
	e.batch = e.batch[:len(e.batch)+1]
	return &e.batch[len(e.batch)-1]
}

// Switch notes that a thread starts or stops running, if the sink wants to know.
func (e *Emitter) Switch(thread ThreadID, wall, cpu uint64) {
	if e.wantsSwitches {
		*e.Add() = Event{Wall: wall, CPU: cpu, Thread: thread, Action: Switch}
	}
}

func (e *Emitter) flush() {
	if e.err == nil && len(e.batch) > 0 {
		e.err = e.sink.Write(e.batch)
	}
	e.batch = e.batch[:0]
}

// Fail spoils the stream, unless err is nil or it is spoiled already.
func (e *Emitter) Fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Err returns what spoiled the stream, if anything has.
func (e *Emitter) Err() error { return e.err }

// Close ends the stream.
func (e *Emitter) Close() error {
	if e.flush(); e.err != nil {
		return e.err
	}
	return e.sink.Close()
}

// Discard is a Sink for a pass that wants only the table.
type Discard struct{}

func (Discard) Write([]Event) error { return nil }
func (Discard) Close() error        { return nil }

// At returns the element of a slice indexed by id, growing the slice to hold it.
func At[S ~[]E, E any, ID MethodID | ThreadID](slice *S, id ID) *E {
	if missing := int(id) + 1 - len(*slice); missing > 0 {
		*slice = append(*slice, make(S, missing)...)
	}
	return &(*slice)[id]
}
