package recording

import (
	"cmp"
	"context"
	"errors"
	"math"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/naming"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// ErrNeverTraced is the refusal of a recording in which nothing ran.
var ErrNeverTraced = errors.New("tracing was never switched on, so nothing was recorded; " +
	"press F9 in the emulator, or write 1 to /sys/qemu_trace/state")

var (
	byTracingOff = event.NewRule("tracing is switched off")
	byDamage     = event.NewRule("a damaged stream ends")
)

// Recording is an emulator trace, and which of its frames are wanted.
type Recording struct {
	Trace        *qtrace.Trace
	Library      *naming.Library
	Native, Java bool
	Salvage      bool // use what can be trusted of damaged streams
	Progress     func(done float64)
	// Mapped, if not nil, is told of each file that a process maps.
	Mapped func(process int64, m symbols.Mapping)

	trust trust
	paths []string // for the mappings that have none, in order of record
}

// replay feeds a recording's streams to the machine in order of time. This file has the
// process and method records; execute.go and step.go have blocks and exceptions.
type replay struct {
	*linux.System
	Recording
	table          *event.Table
	names          *naming.Namer
	tasks          *tasks
	surveyed       map[taskID]*task // every task as it will be at the end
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
	rec.judgeMapping(ctx, table)
	return rec.newReplay(table, sink).play(ctx)
}

// judgeMapping takes a pass over the Java calls alone, as a method's name cannot change once it is in the stream.
func (rec Recording) judgeMapping(ctx context.Context, table *event.Table) {
	if rec.Java && rec.Library.Mapping() != nil {
		rec.Native = false
		r, _ := rec.dryRun(ctx) // the real pass meets any error again
		rec.Library.JudgeMapping(r.table.Methods(), false, table)
	}
}

// dryRun rebuilds the calls into a table of its own, and keeps no events.
func (rec Recording) dryRun(ctx context.Context) (*replay, error) {
	rec.Library = rec.Library.Copy()
	rec.Progress = func(float64) {}
	rec.Mapped = nil
	r := rec.newReplay(new(event.Table), event.Discard{})
	return r, r.play(ctx)
}

func (rec Recording) newReplay(table *event.Table, sink event.Sink) *replay {
	table.Timing = event.Timing{Unit: event.Cycles, Date: rec.Trace.Header.Start}
	r := &replay{Recording: rec, table: table, names: naming.NewNamer(rec.Library, table), tasks: newTasks()}
	r.System = linux.NewSystem(table, r.names, r, sink)
	r.Begin(1)
	return r
}

func (r *replay) play(ctx context.Context) error {
	if err := r.survey(ctx); err != nil {
		return err
	}
	r.processes = r.processRecords()
	defer r.processes.close()
	if r.Java && r.Trace.Has(qtrace.MethodStream) {
		r.methods = openTrusted(&r.trust, qtrace.MethodStream, r.Trace.Methods)
		defer r.methods.close()
	}
	r.CompleteSwitch()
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
	r.names.WarnOfGaps()
	return r.Finish()
}

// survey reads the process records ahead, for threads' last names and the length.
func (r *replay) survey(ctx context.Context) error {
	ahead := newTasks()
	records := r.processRecords()
	defer records.close()
	for ; records.more && ctx.Err() == nil; records.advance() {
		r.lastRecordTime = records.record.Time
		if err := ahead.apply(&records.record); err != nil {
			return &qtrace.StreamError{
				Stream: qtrace.ProcessStream, Offset: records.offset(), Err: qtrace.ErrLimit, Detail: err.Error(),
			}
		}
	}
	r.table.LeastEnd = r.lastRecordTime
	r.surveyed = map[taskID]*task{}
	for _, t := range ahead.all {
		t.space = nil
		t.thread = r.NewThread(t.Thread)
		r.surveyed[t.taskID] = t
	}
	return records.err
}

func (r *replay) err() error {
	return cmp.Or(r.Err(), r.processes.err, r.methods.err, r.exceptions.err)
}

func (r *replay) reportProgress() { r.Progress(float64(r.Now) / float64(max(r.Now, r.lastRecordTime))) }

func (r *replay) threadOf(t *task) *callstack.Thread {
	if t.thread != nil {
		return t.thread
	}
	if surveyed := r.surveyed[t.taskID]; surveyed != nil {
		t.thread = surveyed.thread
	} else {
		t.thread = r.NewThread(t.Thread)
	}
	return t.thread
}

// Switching is part of [linux.Scheduler].
func (r *replay) Switching() bool { return r.onCPU != r.tasks.current }

// CompleteSwitch is part of [linux.Scheduler].
func (r *replay) CompleteSwitch() {
	var exited *callstack.Thread
	// A thread that is exiting can still sleep, so only its last turn ends it.
	if old := r.onCPU; old != nil && old.exiting {
		if final := r.surveyed[old.taskID]; final != nil && old.turns >= final.turns {
			exited = r.threadOf(old)
		}
	}
	r.onCPU = r.tasks.current
	r.HandOver(r.threadOf(r.onCPU), exited)
}

// isTracingBlocks is false while only records tell what happens.
func (r *replay) isTracingBlocks() bool { return r.Running().Pending != callstack.NoBlock }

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
	for next := r.nextRecordTime(); next <= until && r.Err() == nil; next = r.nextRecordTime() {
		r.Now = max(r.Now, next)
		if r.processes.more && r.processes.record.Time == next {
			r.applyProcess(&r.processes.record)
			r.processes.advance()
			continue
		}
		r.applyMethod(&r.methods.record)
		r.methods.advance()
		if !r.methods.more && r.trust.lost(qtrace.MethodStream) {
			for _, t := range r.Threads() {
				t.DropJava(byDamage)
			}
		}
	}
}

func (r *replay) applyProcess(p *qtrace.ProcessRecord) {
	if p.Kind == qtrace.Switch && r.Switching() {
		r.CompleteSwitch()
	}
	if p.Kind == qtrace.Mmap && p.Name == "" && len(r.paths) > 0 {
		p.Name = r.paths[0]
		r.paths = r.paths[1:]
	}
	if p.Kind == qtrace.Mmap && r.Mapped != nil {
		r.Mapped(r.tasks.current.Process, mappingOf(p))
	}
	r.Fail(r.tasks.apply(p))
	if p.Kind == qtrace.Exec {
		r.Exec(r.threadOf(r.tasks.current))
	}
	if r.Switching() && !r.isTracingBlocks() {
		r.CompleteSwitch()
	}
}

func (r *replay) applyMethod(m *qtrace.MethodRecord) {
	if m.Address == 0 && (m.Action == qtrace.MethodEnter || !m.Native) {
		return // the VM tries the trace device as it starts
	}
	reporter := r.onCPU
	if reporter.pid != uint32(m.PID) {
		reporter = r.tasks.find(uint32(m.PID))
	}
	t := r.threadOf(reporter)
	if t != r.Running() && !r.isTracingBlocks() {
		r.Switch(t) // it is running, whatever the switches say
	}
	switch {
	case m.Action == qtrace.MethodEnter:
		t.EnterJava(r.methodOf(reporter.space, m), m.Native)
	case m.Native:
		t.ExitJava(callstack.AnyNativeMethod, event.Action(m.Action))
	default:
		t.ExitJava(r.methodOf(reporter.space, m), event.Action(m.Action))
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
		cached.method, err = r.names.Native(linux.Locate(r.names, space, uint64(m.Address&^1)), true)
	} else {
		cached.method, err = r.names.Java(space, uint64(m.Address))
	}
	cached.key = key
	r.Fail(err)
	return cached.method
}
