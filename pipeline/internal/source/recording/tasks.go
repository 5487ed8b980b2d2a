package recording

import (
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/qtrace"
	"emutrace/symbols"
)

// maxForkedMappings limits the mappings that the forks of all living processes have copied.
const maxForkedMappings = 1 << 22

// taskID tells apart the threads that have had one pid.
type taskID struct {
	pid        uint32
	generation int
}

// task is a thread as the kernel sees it.
type task struct {
	taskID
	event.Thread
	space   *symbols.Space
	copied  int // mappings that its fork copied
	turns   int // times it has been switched away from
	exiting bool
	thread  *callstack.Thread // once it is needed
}

// tasks follows qtrace.pid.
type tasks struct {
	all     []*task
	byPID   map[uint32]*task
	current *task
	copied  int
	// changes counts changes to address spaces, for caches to notice.
	changes uint64
}

func newTasks() *tasks {
	ts := &tasks{byPID: map[uint32]*task{}}
	ts.current = ts.find(0)
	ts.current.Name = "swapper"
	return ts
}

// find returns the task that has a pid now, even if its birth was not recorded.
func (ts *tasks) find(pid uint32) *task {
	if t := ts.byPID[pid]; t != nil {
		return t
	}
	return ts.create(pid, pid, "", &symbols.Space{})
}

func (ts *tasks) create(pid, group uint32, name string, space *symbols.Space) *task {
	t := &task{taskID: taskID{pid: pid}, space: space}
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

func (ts *tasks) leaveSpace(t *task) {
	ts.copied -= t.copied
	t.space = &symbols.Space{}
	t.copied = 0
}

func (ts *tasks) apply(r *qtrace.ProcessRecord) error {
	current := ts.current
	switch r.Kind {
	case qtrace.Switch:
		ts.current = ts.find(r.PID)
		current.turns++
		if current.exiting && current != ts.current {
			ts.leaveSpace(current)
		}
	case qtrace.Fork:
		ts.create(r.PID, r.TGID, current.Name, current.space.Fork()).copied = current.space.Len()
		ts.copied += current.space.Len()
	case qtrace.Clone:
		ts.create(r.PID, r.TGID, current.Name, current.space)
	case qtrace.KernelThread, qtrace.Rename:
		ts.find(r.PID).rename(r.Name)
	case qtrace.Exec:
		ts.leaveSpace(current)
		if len(r.Args) > 0 {
			current.rename(r.Args[0])
		}
	case qtrace.Exit:
		current.exiting = true
	default:
		changeSpace(current.space, r)
		ts.changes++
	}
	switch {
	case len(ts.all) >= event.MaxThreads:
		return diag.OverLimit("too many threads", event.MaxThreads, "", "trace a shorter run")
	case current.space.Len() > linux.MaxMappings:
		return linux.ErrTooManyMappings
	case ts.copied > maxForkedMappings:
		return diag.OverLimit("too many mappings in all processes", maxForkedMappings, "", "trace a shorter run")
	}
	return nil
}

func changeSpace(space *symbols.Space, r *qtrace.ProcessRecord) {
	switch start, end := uint64(r.Start), uint64(r.End); r.Kind {
	case qtrace.Mmap:
		space.Map(mappingOf(r))
	case qtrace.Munmap:
		space.Unmap(start, end)
	case qtrace.AddSymbol:
		space.AddSymbol(start, r.Name)
	case qtrace.RemoveSymbol:
		space.RemoveSymbol(start)
	}
}

func mappingOf(r *qtrace.ProcessRecord) symbols.Mapping {
	return symbols.Mapping{Start: uint64(r.Start), End: uint64(r.End), Offset: uint64(r.Offset), Path: r.Name}
}
