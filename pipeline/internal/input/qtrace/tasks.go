package qtrace

import (
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// taskID tells apart the threads that have had one pid.
type taskID struct {
	pid        uint32
	generation int
}

// task is a thread as the kernel sees it.
type task struct {
	taskID
	event.Thread
	space   *space // nil until it needs one
	turns   int    // times it has been switched away from
	exiting bool
	number  uint32 // in the stream, once it is declared
}

type space struct {
	symbols.Space
	number uint32
	users  int
}

// tasks follows qtrace.pid, and writes what becomes of address spaces.
type tasks struct {
	out     *execution.Builder
	all     []*task
	byPID   map[uint32]*task
	current *task
	spaces  uint32
}

func newTasks(out *execution.Builder) *tasks {
	ts := &tasks{out: out, byPID: map[uint32]*task{}}
	ts.current = ts.find(0)
	ts.current.Name = "swapper"
	return ts
}

// find returns the task that has a pid now, even if its birth was not recorded.
func (ts *tasks) find(pid uint32) *task {
	if t := ts.byPID[pid]; t != nil {
		return t
	}
	return ts.create(pid, pid, "")
}

func (ts *tasks) create(pid, group uint32, name string) *task {
	t := &task{taskID: taskID{pid: pid}}
	t.Thread = event.Thread{PID: int64(pid), Process: int64(group), Name: name}
	if old := ts.byPID[pid]; old != nil {
		t.generation = old.generation + 1
	}
	ts.all = append(ts.all, t)
	ts.byPID[pid] = t
	return t
}

// rename ignores the empty names of nameless recordings.
func (t *task) rename(name string) {
	if name != "" {
		t.Name = name
	}
}

func (ts *tasks) spaceOf(t *task) *space {
	if t.space == nil {
		ts.giveSpace(t, new(space))
	}
	return t.space
}

// giveSpace gives a task a copy of a space.
func (ts *tasks) giveSpace(t *task, original *space) {
	ts.spaces++
	t.space = &space{Space: *original.Fork(), number: ts.spaces, users: 1}
	ts.out.Note(execution.Note{
		Kind: execution.NewSpace, Space: ts.spaces, Value: uint64(original.number), Other: uint64(t.Process),
	})
}

func (ts *tasks) leaveSpace(t *task) {
	left := ts.spaceOf(t)
	t.space = nil
	left.users--
	if left.users == 0 {
		ts.out.Note(execution.Note{Kind: execution.FreeSpace, Space: left.number})
	}
}

// apply follows the births, names and turns of tasks.
func (ts *tasks) apply(r *qtrace.ProcessRecord) error {
	current := ts.current
	switch r.Kind {
	case qtrace.Switch:
		ts.current = ts.find(r.PID)
		current.turns++
	case qtrace.Fork, qtrace.Clone:
		ts.create(r.PID, r.TGID, current.Name)
	case qtrace.KernelThread, qtrace.Rename:
		ts.find(r.PID).rename(r.Name)
	case qtrace.Exec:
		if len(r.Args) > 0 {
			current.rename(r.Args[0])
		}
	case qtrace.Exit:
		current.exiting = true
	}
	if len(ts.all) >= event.MaxThreads {
		return diag.OverLimit("too many threads", event.MaxThreads, "", "trace a shorter run")
	}
	return nil
}

// changeSpaces follows [tasks.apply], for a record that was written while a task ran.
func (ts *tasks) changeSpaces(by *task, r *qtrace.ProcessRecord) {
	s := ts.spaceOf(by)
	switch start, end := uint64(r.Start), uint64(r.End); r.Kind {
	case qtrace.Switch:
		if by.exiting && by != ts.current {
			ts.leaveSpace(by)
		}
	case qtrace.Fork:
		ts.giveSpace(ts.find(r.PID), s)
	case qtrace.Clone:
		ts.find(r.PID).space = s
		s.users++
	case qtrace.Exec:
		ts.leaveSpace(by)
	case qtrace.Mmap:
		ts.mapInto(s, mappingOf(r))
	case qtrace.Munmap:
		s.Unmap(start, end)
		ts.out.Write(&execution.Map{Space: s.number, Start: start, End: end, Unmaps: true})
	case qtrace.AddSymbol:
		ts.out.Note(execution.Note{Kind: execution.AddSymbol, Space: s.number, Address: start, Text: r.Name})
	case qtrace.RemoveSymbol:
		ts.out.Note(execution.Note{Kind: execution.RemoveSymbol, Space: s.number, Address: start})
	}
}

func (ts *tasks) mapInto(s *space, m symbols.Mapping) {
	s.Map(m)
	ts.out.Map(s.number, m)
}

func mappingOf(r *qtrace.ProcessRecord) symbols.Mapping {
	return symbols.Mapping{Start: uint64(r.Start), End: uint64(r.End), Offset: uint64(r.Offset), Path: r.Name}
}
