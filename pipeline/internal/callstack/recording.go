package callstack

import (
	"cmp"
	"context"
	"errors"
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// ErrNeverTraced is the refusal of a recording in which nothing ran.
var ErrNeverTraced = errors.New("tracing was never switched on, so nothing was recorded; press F9 in the emulator, or write 1 to /sys/qemu_trace/state")

// Recording is an emulator trace, and which of its frames are wanted.
type Recording struct {
	Trace        *qtrace.Trace
	Library      *naming.Library
	Native, Java bool
	Salvage      bool // use what can be trusted of damaged streams
	Progress     func(done float64)
	// Mapped, if not nil, hears of each file that a process maps.
	Mapped func(process int64, m symbols.Mapping)

	trust trust
	paths []string // for the mappings that have none, in order of record
}

// replay feeds a recording's streams to a builder in order of time. This file
// has the process and method records; execute.go has blocks and exceptions.
type replay struct {
	*builder
	Recording
	tasks          *tasks
	future         map[life]*task // every task as it will be at the end
	lastRecordTime uint64
	processes      cursor[qtrace.ProcessRecord]
	methods        cursor[qtrace.MethodRecord]
	// onCPU lags behind tasks.current while the kernel finishes a switch.
	onCPU       *task
	methodCache [1 << 12]cachedMethod
	executor
}

// Rebuild writes the recording's calls to sink, and closes it.
func (rec Recording) Rebuild(ctx context.Context, table *event.Table, sink event.Sink) error {
	if rec.Salvage {
		if err := rec.assess(ctx, table); err != nil {
			return err
		}
	}
	if err := rec.inferPaths(ctx, table); err != nil {
		return err
	}
	return rec.newReplay(table, sink).play(ctx)
}

func (rec Recording) newReplay(table *event.Table, sink event.Sink) *replay {
	table.Timing = event.Timing{Unit: event.Cycles, Date: rec.Trace.Header.Start, Start: 1}
	r := &replay{builder: newBuilder(table, rec.Library, sink), Recording: rec, tasks: newTasks()}
	r.now = table.Start
	return r
}

func (r *replay) play(ctx context.Context) error {
	if err := r.survey(ctx); err != nil {
		return err
	}
	r.processes.open(r.processRecords())
	defer r.processes.close()
	if r.Java && r.Trace.Has(qtrace.MethodStream) {
		r.methods.open(trusted(&r.trust, qtrace.MethodStream, r.Trace.Methods))
		defer r.methods.close()
	}
	r.takeCPU()
	if r.Native && r.trust.nativeEnd != 1 {
		if err := r.execute(ctx); err != nil {
			return err
		}
	}
	for r.nextRecordTime() != never && r.err() == nil && ctx.Err() == nil {
		const cyclesAtOnce = 1 << 22
		r.applyRecords(r.nextRecordTime() + cyclesAtOnce)
		r.reportProgress()
	}
	if err := errors.Join(ctx.Err(), r.err()); err != nil {
		return err
	}
	return r.finish()
}

// survey reads the small streams ahead, for threads' last names and the length.
func (r *replay) survey(ctx context.Context) error {
	ahead := newTasks()
	var records cursor[qtrace.ProcessRecord]
	defer records.close()
	for records.open(r.processRecords()); records.more && ctx.Err() == nil; records.advance() {
		r.lastRecordTime = records.record.Time
		if err := ahead.apply(&records.record); err != nil {
			return &qtrace.StreamError{Stream: qtrace.ProcessStream, Offset: records.offset(), Err: qtrace.ErrLimit, Detail: err.Error()}
		}
	}
	r.table.LeastEnd = r.lastRecordTime
	r.future = map[life]*task{}
	for _, t := range ahead.all {
		t.space, t.thread = nil, r.newThread(t.Thread)
		r.future[t.life] = t
	}
	return records.err
}

func (r *replay) err() error {
	return cmp.Or(r.out.Err(), r.processes.err, r.methods.err, r.exceptions.err)
}

func (r *replay) reportProgress() {
	r.Progress(float64(r.now) / float64(max(r.now, r.lastRecordTime)))
}

func (r *replay) threadOf(t *task) *thread {
	if t.thread == nil {
		if surveyed := r.future[t.life]; surveyed != nil {
			t.thread = surveyed.thread
		} else {
			t.thread = r.newThread(t.Thread)
		}
	}
	return t.thread
}

// takeCPU completes the switch to the current task.
func (r *replay) takeCPU() {
	// A thread that is exiting can still sleep, so only its last turn ends it.
	if old := r.onCPU; old != nil && old.exiting && r.future[old.life] != nil && old.turns >= r.future[old.life].turns {
		r.end(r.threadOf(old))
	}
	r.onCPU = r.tasks.current
	r.run(r.threadOf(r.onCPU))
}

const never = math.MaxUint64

func (r *replay) nextRecordTime() uint64 {
	next := uint64(never)
	if r.processes.more {
		next = r.processes.record.Time
	}
	if r.methods.more {
		next = min(next, r.methods.record.Time)
	}
	return next
}

// applyRecords applies the process and method records up to and including a time.
func (r *replay) applyRecords(until uint64) {
	for next := r.nextRecordTime(); next <= until && r.out.Err() == nil; next = r.nextRecordTime() {
		r.now = max(r.now, next)
		if r.processes.more && r.processes.record.Time == next {
			r.applyProcess(&r.processes.record)
			r.processes.advance()
		} else {
			r.applyMethod(&r.methods.record)
			if r.methods.advance(); !r.methods.more && r.trust.lost(qtrace.MethodStream) {
				r.forgetJavaStacks()
			}
		}
	}
}

func (r *replay) applyProcess(p *qtrace.ProcessRecord) {
	if p.Kind == qtrace.Switch && r.switching() {
		r.takeCPU()
	}
	if p.Kind == qtrace.Mmap && p.Name == "" && len(r.paths) > 0 {
		p.Name, r.paths = r.paths[0], r.paths[1:]
	}
	if p.Kind == qtrace.Mmap && r.Mapped != nil {
		r.Mapped(r.tasks.current.Process, mappingOf(p))
	}
	r.out.Fail(r.tasks.apply(p))
	if p.Kind == qtrace.Exec {
		t := r.threadOf(r.tasks.current)
		t.newProgram = len(t.stack) > 0
	}
	if r.switching() && r.last == 0 {
		r.takeCPU()
	}
}

func (r *replay) switching() bool { return r.onCPU != r.tasks.current }

func (r *replay) applyMethod(m *qtrace.MethodRecord) {
	if m.Address == 0 && (m.Action == qtrace.MethodEnter || !m.Native) {
		return // the VM tries the trace device as it starts
	}
	reporter := r.onCPU
	if reporter.pid != uint32(m.PID) {
		reporter = r.tasks.find(uint32(m.PID))
	}
	t := r.threadOf(reporter)
	if t != r.running && r.last == 0 {
		r.run(t) // it is running, whatever the switches say
	}
	switch {
	case m.Action == qtrace.MethodEnter:
		r.enterJava(t, r.methodOf(reporter.space, m), m.Native)
	case m.Native:
		r.exitJava(t, anyNativeMethod, event.Action(m.Action))
	default:
		r.exitJava(t, r.methodOf(reporter.space, m), event.Action(m.Action))
	}
}

type methodAddress struct {
	space   *symbols.Space
	changes uint64
	address uint32
	native  bool
}

type cachedMethod struct {
	key    methodAddress
	method event.MethodID
}

func (r *replay) methodOf(space *symbols.Space, m *qtrace.MethodRecord) event.MethodID {
	key := methodAddress{space, r.tasks.changes, m.Address, m.Native}
	cached := &r.methodCache[m.Address/4%uint32(len(r.methodCache))]
	if cached.key == key {
		return cached.method
	}
	var err error
	if m.Native {
		cached.method, err = r.names.Native(r.names.Locate(space, uint64(m.Address&^1)), true)
	} else {
		cached.method, err = r.names.Java(space, uint64(m.Address))
	}
	cached.key = key
	r.out.Fail(err)
	return cached.method
}
