package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// Config is what an engine works with.
type Config struct {
	Table *event.Table
	Names *symbolize.Namer
	// NewGuest returns the guest of a stream.
	NewGuest func(*execution.Start, *symbolize.Namer, *event.Table) (Guest, Traits)
	// Mapped, if not nil, is told of each file that a process maps.
	Mapped func(process int64, m symbols.Mapping)
	// Lender, if not nil, is that of the profile that the events go to. The fast path then sums its calls there.
	Lender profile.Lender
	// Callers, if not nil, are those that an earlier pass over the stream has met.
	Callers Callers
}

// Engine is a sink of an execution stream. Its first error sticks.
type Engine struct {
	now       uint64
	uncounted uint64 // the instructions of open steps
	// sp is the stack pointer as the current block begins, or 0 if the source does not know it.
	// lastSP is the same for the block before.
	sp, lastSP uint64
	callPushes uint64 // how many bytes a call instruction pushes
	since      uint64 // when the running thread began its turn
	running    *thread
	cpu        *cpu
	cursor     *profile.Cursor // of the running thread, while the fast path has borrowed that
	isTimed    bool            // steps come with their times, and are not counted
	hasCode    bool            // some block has positions, so runs are written

	ctx   context.Context
	out   *event.Emitter
	table *event.Table
	names *symbolize.Namer
	Config
	start  execution.Start
	guest  Guest
	traits Traits
	step   Step // is reused for each question

	blocks   []*Block // by id; noBlock where none is defined
	cpus     []*cpu   // by number
	spaces   map[uint32]*Space
	threads  []*thread // the oldest first
	declared []*thread // by the stream's numbers
	lastPID  int64
	mappings int // in all spaces

	// These are by function: whether it is a handler of an interpreter, and whether it has been seen to hold
	// an instruction that replaces the stack pointer.
	isSibling, replacesSP []bool
	images                map[string]*image // by the path of their program
	handlers              map[uint64]bool   // the addresses at which one is known to begin
	afterCalls            map[uint64]bool   // the addresses that calls return to, in firmware
	interrupts            map[event.MethodID]event.MethodID
	parts                 map[codePart]event.CodeID
	methods               methodCache
	strayExits            int // of Java methods whose entry was not seen
	deaths                []death
	// These are of firmware. The schedulers are by function.
	schedulers          map[uint32]*scheduler
	openings            opening
	unseen              Callers
	waiting             *event.MethodID
	idleTime, sleepTime uint64 // the former holds the latter
	hasSlept, hasClock  bool
	// guessesTasks means that tasks have been switched with no stack pointer to tell them by.
	guessesTasks bool
	// isReference turns the fast path off, so that a test can compare the two.
	isReference bool
}

// New returns an engine that writes to sink. The end of the context ends a loop that repeats for very long.
func New(ctx context.Context, c Config, sink event.Sink) *Engine {
	return &Engine{
		ctx: ctx, out: event.NewEmitter(sink), table: c.Table, names: c.Names, Config: c,
		spaces: map[uint32]*Space{}, images: map[string]*image{}, handlers: map[uint64]bool{}, afterCalls: map[uint64]bool{},
		interrupts: map[event.MethodID]event.MethodID{}, parts: map[codePart]event.CodeID{},
		schedulers: map[uint32]*scheduler{}, unseen: Callers{},
	}
}

// Write takes the next record.
func (e *Engine) Write(record execution.Record) error {
	if e.err() != nil {
		return e.err()
	}
	if _, isStart := record.(*execution.Start); isStart != (e.guest == nil) {
		e.refuse("it does not begin with one start record")
		return e.err()
	}
	switch r := record.(type) {
	case *execution.Steps:
		e.run(r)
	case *execution.Note:
		e.note(r)
	case *execution.Block:
		e.define(r)
	case *execution.Cut:
		e.cut(r)
	case *execution.Trap:
		e.trap(r)
	case *execution.Map:
		e.mapFile(r)
	case *execution.Start:
		e.begin(r)
	case *execution.End:
		e.table.Outcome.Add(r.Facts)
		for _, warning := range r.Warnings {
			e.table.Warn(warning)
		}
	default:
		e.names.Learn(r)
	}
	return e.err()
}

func (e *Engine) begin(s *execution.Start) {
	e.start = *s
	e.table.Timing = event.Timing{Unit: s.Unit, Date: s.Date, Start: s.Time, LeastEnd: s.LeastEnd}
	e.now = s.Time
	e.since = s.Time
	e.guest, e.traits = e.NewGuest(s, e.names, e.table)
}

// Elapsed returns the time that the stream has reached, without sleep and if no open step is cut.
func (e *Engine) Elapsed() uint64 { return e.now + e.uncounted - e.sleepTime }

// Close ends all open calls now, and then the sink.
func (e *Engine) Close() error {
	if e.guest == nil {
		e.refuse("it has no start record")
	}
	if e.err() != nil {
		return e.err()
	}
	for _, c := range e.cpus {
		if c != nil {
			e.complete(c)
		}
	}
	e.guest.Finish()
	e.noteDeaths()
	if e.traits.NeverExits {
		e.noteOpenCalls()
	}
	e.names.WarnOfGaps()
	e.noteStackUse()
	if e.running != nil {
		e.running.end(ByEndOfTrace)
	}
	for _, t := range e.threads {
		t.end(ByEndOfTrace)
	}
	e.noteLoad()
	e.table.End = e.now
	e.table.WarnOfStrayExits(e.strayExits)
	return e.out.Close()
}

// noteOpenCalls says where each CPU was at the end, for a guest that has no exit by which a whole run could be told
// from a cut one. Interrupts come at any time, and so are left out.
func (e *Engine) noteOpenCalls() {
	isInterrupt := func(id event.MethodID) bool { return e.table.Method(id).Interrupt }
	for _, c := range e.cpus {
		if c == nil || c.thread == nil || e.err() != nil {
			continue
		}
		open := c.thread.shown
		if handler := slices.IndexFunc(open, isInterrupt); handler >= 0 {
			open = open[:handler]
		}
		e.table.EndedIn(open)
	}
}

// Abandon ends the stream at its source's error, which may be the engine's own with its place. It returns the error
// to pass on.
func (e *Engine) Abandon(err error) error {
	if e.err() != nil {
		return err
	}
	e.fail(err)
	return e.err()
}

// fail spoils the run, unless err is nil or the run is spoiled already. A live run cannot be read again, so
// at a limit or damage its stream is first closed, and the error becomes a [diag.EarlyEnd].
func (e *Engine) fail(err error) {
	if err == nil || e.err() != nil {
		return
	}
	if e.table.Live && (diag.IsLimit(err) || diag.IsDamage(err)) {
		err = cmp.Or(e.closeStream(), error(&diag.EarlyEnd{Err: err}))
	}
	e.out.Fail(err)
}

// refuse fails for a stream that breaks its promises.
func (e *Engine) refuse(format string, args ...any) {
	e.fail(diag.Damaged(fmt.Errorf(format, args...)))
}

// closeStream ends the open calls in the stream alone, as a step may be half taken and still needs its frames.
func (e *Engine) closeStream() error {
	e.names.WarnOfGaps()
	e.noteStackUse()
	for _, t := range e.threads {
		shown := t.shown
		t.closeTo(0, event.Exit, ByEndOfTrace)
		t.shown = shown
	}
	e.table.End = e.now
	return e.out.Close()
}

func (e *Engine) err() error { return e.out.Err() }
