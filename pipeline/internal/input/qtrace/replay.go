package qtrace

import (
	"cmp"
	"context"
	"errors"
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// ErrNeverTraced is the refusal of a recording in which nothing ran.
var ErrNeverTraced = errors.New("tracing was never switched on, so nothing was recorded; " +
	"press F9 in the emulator, or write 1 to /sys/qemu_trace/state")

// recording is an emulator trace, and what is to be used of it.
type recording struct {
	trace        *qtrace.Trace
	native, java bool
	trust        trust
	paths        []string      // for the mappings that have none, in order of record
	placed       symbols.Space // dex files whose mappings were not recorded
	// ranIn, if not nil, is told of each block that runs in a mapping.
	ranIn func(*symbols.Mapping, *execution.Block)
}

// onlyCPU is the emulator's processor.
const onlyCPU = 1

// replay merges a recording's streams in order of time. This file has the process and method records.
type replay struct {
	*execution.Builder
	recording
	progress       func(done float64)
	now            uint64
	tasks          *tasks
	surveyed       map[taskID]*task // every task as it will be at the end
	declared       uint32
	lastRecordTime uint64
	processes      cursor[qtrace.ProcessRecord]
	methods        cursor[qtrace.MethodRecord]
	methodNote     execution.Note
	executor
}

func (rec recording) parse(ctx context.Context, in *input.Input, sink execution.Sink) error {
	if in.Salvage {
		if err := rec.assess(ctx, &in.Table.Outcome); err != nil {
			return err
		}
	}
	if err := rec.inferPaths(ctx, in); err != nil {
		return err
	}
	return rec.newReplay(in.Progress, sink).play(ctx)
}

func (rec recording) newReplay(progress func(float64), sink execution.Sink) *replay {
	out := execution.NewBuilder(sink)
	return &replay{Builder: out, recording: rec, progress: progress, tasks: newTasks(out)}
}

func (r *replay) play(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return err
	}
	r.processes = r.processRecords()
	defer r.processes.close()
	if r.java && r.trace.Has(qtrace.MethodStream) {
		r.methods = openTrusted(&r.trust, qtrace.MethodStream, r.trace.Methods)
		defer r.methods.close()
	}
	if r.hasBlocks() {
		if err := r.execute(ctx); err != nil {
			return err
		}
	}
	for r.nextRecordTime() != never && r.err() == nil && ctx.Err() == nil {
		const cyclesAtOnce = 1 << 22
		r.applyRecords(r.nextRecordTime() + cyclesAtOnce)
		r.reportProgress()
	}
	return errors.Join(ctx.Err(), r.err())
}

func (rec *recording) hasBlocks() bool { return rec.native && rec.trust.nativeEnd != 1 }

// begin reads the process records ahead, for threads' last names and the length.
func (r *replay) begin(ctx context.Context) error {
	ahead := newTasks(nil)
	records := r.processRecords()
	defer records.close()
	for ; records.more && ctx.Err() == nil; records.advance() {
		r.lastRecordTime = records.record.Time
		if err := ahead.apply(records.record); err != nil {
			return &qtrace.StreamError{
				Stream: qtrace.ProcessStream, Offset: records.offset(), Err: qtrace.ErrLimit, Detail: err.Error(),
			}
		}
	}
	r.Write(&execution.Start{
		Guest: execution.Android, Set: isa.ARM, Unit: event.Cycles, Date: r.trace.Header.Start,
		Time: r.firstTime(), LeastEnd: r.lastRecordTime,
	})
	r.surveyed = map[taskID]*task{}
	for _, t := range ahead.all {
		r.numberOf(t)
		r.surveyed[t.taskID] = t
	}
	r.noteOfCurrent(execution.Note{Kind: execution.Switch})
	return records.err
}

// firstTime returns that of the first block, if there is one.
func (r *replay) firstTime() uint64 {
	if !r.hasBlocks() {
		return 1
	}
	runs := openTrusted(new(trust), qtrace.RunStream, r.trace.Runs)
	defer runs.close()
	if !runs.more || runs.record.Start >= cmp.Or(r.trust.nativeEnd, never) {
		return 1
	}
	return runs.record.Start
}

func (r *replay) err() error {
	return cmp.Or(r.Err(), r.processes.err, r.methods.err, r.exceptions.err)
}

func (r *replay) reportProgress() {
	now := max(r.now, r.lastStart, 1)
	r.progress(float64(now) / float64(max(now, r.lastRecordTime)))
}

// numberOf declares a task when it is first needed.
func (r *replay) numberOf(t *task) uint32 {
	switch {
	case t.number != 0:
	case r.surveyed[t.taskID] != nil:
		t.number = r.surveyed[t.taskID].number
	default:
		r.declared++
		t.number = r.declared
		r.Note(execution.Note{
			Kind: execution.Declare, Thread: t.number, Value: uint64(t.PID), Other: uint64(t.Process), Text: t.Name,
		})
	}
	return t.number
}

func (r *replay) noteOfCurrent(n execution.Note) {
	n.CPU = onlyCPU
	n.Thread = r.numberOf(r.tasks.current)
	n.Space = r.tasks.spaceOf(r.tasks.current).number
	r.Note(n)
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
	for next := r.nextRecordTime(); next <= until && r.Err() == nil; next = r.nextRecordTime() {
		r.now = next
		if r.processes.more && r.processes.record.Time == next {
			r.applyProcess(r.processes.record)
			r.processes.advance()
			continue
		}
		r.applyMethod(r.methods.record)
		r.methods.advance()
		if !r.methods.more && r.trust.lost(qtrace.MethodStream) {
			r.Note(execution.Note{Kind: execution.MethodsLost, Time: next})
		}
	}
}

func (r *replay) applyProcess(p *qtrace.ProcessRecord) {
	if p.Kind == qtrace.Mmap && p.Name == "" && len(r.paths) > 0 {
		p.Name = r.paths[0]
		r.paths = r.paths[1:]
	}
	by := r.tasks.current
	r.Fail(r.tasks.apply(p))
	r.tasks.changeSpaces(by, p)
	switch p.Kind {
	case qtrace.Exec:
		r.noteOfCurrent(execution.Note{Kind: execution.Exec, Time: p.Time})
	case qtrace.Switch:
		n := execution.Note{Kind: execution.Switch, Time: p.Time}
		// A thread that is exiting can still sleep, so only its last turn ends it.
		if final := r.surveyed[by.taskID]; by.exiting && final != nil && by.turns >= final.turns {
			n.Value = 1
		}
		r.noteOfCurrent(n)
	}
	// The last record may be all that shows how long the run was.
	if p.Time == r.lastRecordTime {
		r.Note(execution.Note{Kind: execution.Tick, Time: p.Time})
	}
}

var methodNotes = [...]execution.NoteKind{
	qtrace.MethodEnter: execution.EnterMethod, qtrace.MethodExit: execution.ExitMethod,
	qtrace.MethodUnwind: execution.UnwindMethod,
}

func (r *replay) applyMethod(m *qtrace.MethodRecord) {
	if m.Address == 0 && (m.Action == qtrace.MethodEnter || !m.Native) {
		return // the VM tries the trace device as it starts
	}
	reporter := r.tasks.current
	if reporter.pid != uint32(m.PID) {
		reporter = r.tasks.find(uint32(m.PID))
	}
	s := r.tasks.spaceOf(reporter)
	// There are many of these, and copying a whole note is measurably slower than setting its fields.
	n := &r.methodNote
	n.Kind = methodNotes[m.Action]
	n.Time = m.Time
	n.Thread = r.numberOf(reporter)
	n.Space = s.number
	n.Address = uint64(m.Address)
	n.Value = 0
	if m.Native {
		n.Value = 1
	} else if r.placed.Len() > 0 && r.placed.Find(n.Address) != nil && s.Find(n.Address) == nil {
		r.tasks.mapInto(s, *r.placed.Find(n.Address))
	}
	r.Write(n)
}
