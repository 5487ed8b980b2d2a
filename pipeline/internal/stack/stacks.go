package stack

import (
	"cmp"
	"container/list"
	"math"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
)

// stacks is those that the CPUs of one space switch between: fibers, coroutines, goroutines or tasks.
// Each is shown as a thread. One that no CPU runs is parked.
type stacks struct {
	e        *Engine
	space    *Space
	all      list.List         // of *fiber, the last to be parked at the back
	byKey    map[uint64]*fiber // by label, or else by the stack pointer that it began with
	byRecord map[uint64]*fiber // by the address of the kernel's record
	bySP     map[uint64]*fiber // parked ones, by the stack pointers at which they are likely to resume
	unused   []*thread         // whose stacks have ended
}

// fiber is one stack.
type fiber struct {
	thread *thread // nil if that was taken for another stack
	saved  Frames  // its frames while it has no thread
	name   string
	key    uint64 // 0 for a stack that a CPU began on
	parked bool
	place  *list.Element

	isNamed bool // no function's name will replace its own
	task    task // if the kernel has said that it is one
	opening *opening
}

const (
	// likelyResumes is how many of its innermost frames a parked stack is indexed by.
	likelyResumes = 4
	// nearThreadLimit is what a .trace file can hold, less some room for the threads that filters add.
	nearThreadLimit = math.MaxInt16 - 256
	sharedName      = "(several)"
)

func newStacks(e *Engine, space *Space) *stacks {
	return &stacks{
		e: e, space: space, byKey: map[uint64]*fiber{}, bySP: map[uint64]*fiber{}, byRecord: map[uint64]*fiber{},
	}
}

// evidence says what shows that a CPU has left the thread.
func (t *thread) evidence() Evidence {
	if t.stacks == nil {
		return ByWord
	}
	return t.stacks.space.image.evidence
}

// newThread returns a thread with an empty stack, for a CPU to begin on.
func (ss *stacks) newThread(name string) *thread {
	f := &fiber{name: name}
	f.place = ss.all.PushBack(f)
	ss.attach(f)
	return f.thread
}

// attach gives a fiber a thread. Only near the limit is that one that was used before.
func (ss *stacks) attach(f *fiber) {
	e := ss.e
	if len(e.threads) >= nearThreadLimit && len(ss.unused) == 0 {
		ss.evict()
	}
	if len(e.threads) < nearThreadLimit || len(ss.unused) == 0 {
		facts := event.Thread{PID: ss.space.pid, Process: ss.space.pid, Name: f.name}
		if ss.space.leader != nil {
			facts.PID = e.nextPID()
		} else {
			facts.Parent = ss.space.parent
			facts.Ending = ss.space.ending
		}
		f.thread = e.newThread(facts)
		ss.space.leader = cmp.Or(ss.space.leader, f.thread)
	} else {
		f.thread = ss.unused[len(ss.unused)-1]
		ss.unused = ss.unused[:len(ss.unused)-1]
		f.thread.reused = true
		f.thread.meter.span = span{}
		f.thread.meter.limit = 0
		f.thread.rename(f.name)
		e.table.Warn("there are more threads than a trace can hold, so later ones reuse those that have ended")
	}
	f.thread.stacks = ss
	f.thread.fiber = f
}

// rename gives a thread the name of its stack. If it has held stacks of other names, it has no name of its own.
func (t *thread) rename(name string) {
	if t.e.err() != nil {
		return
	}
	if t.fiber != nil {
		t.fiber.name = name
	}
	if t.reused && t.e.table.Thread(t.id).Name != name {
		name = sharedName
	}
	t.e.table.RenameThread(t.id, name)
}

// isFiber is false for a stack that a CPU began on.
func (t *thread) isFiber() bool { return t.fiber != nil && t.fiber.key != 0 }

// evict takes the thread of the stack that has been parked longest.
func (ss *stacks) evict() {
	for place := ss.all.Front(); place != nil; place = place.Next() {
		if f := place.Value.(*fiber); f.parked && f.key != 0 && f.thread != nil {
			f.saved = slices.Clone(f.thread.stack)
			ss.release(f, byThreadLimit)
			ss.all.MoveToBack(place)
			return
		}
	}
}

func (ss *stacks) release(f *fiber, rule event.Rule) {
	if f.thread != nil {
		f.thread.end(rule)
		f.thread.fiber = nil
		ss.unused = append(ss.unused, f.thread)
		f.thread = nil
	}
}

func (f *fiber) frames() Frames {
	if f.thread == nil {
		return f.saved
	}
	return f.thread.stack
}

func (f *fiber) innermostFrames() Frames {
	frames := f.frames()
	return frames[max(len(frames)-likelyResumes, 0):]
}

// park notes that the CPU leaves a thread's stack, which any CPU may later resume.
func (ss *stacks) park(t *thread) {
	f := t.fiber
	t.pending = noBlock
	if f == nil {
		return
	}
	if t.hasHandlerOnSystemStack() {
		t.closeFrom(t.firstHandler, byTaskSwitch)
	}
	f.parked = true
	ss.all.MoveToBack(f.place)
	if ss.space.image.evidence != ByBranch {
		return
	}
	for _, frame := range f.innermostFrames() {
		ss.bySP[frame.CallerSP] = f
	}
}

func (ss *stacks) unpark(f *fiber) {
	f.parked = false
	for _, frame := range f.innermostFrames() {
		if ss.bySP[frame.CallerSP] == f {
			delete(ss.bySP, frame.CallerSP)
		}
	}
}

// parked yields the parked stacks, the last to be parked first, as dead ones linger.
func (ss *stacks) parked(yield func(*fiber) bool) {
	for place := ss.all.Back(); place != nil; place = place.Prev() {
		if f := place.Value.(*fiber); f.parked && !yield(f) {
			return
		}
	}
}

// parkedThreads yields those of the parked stacks that have one.
func (ss *stacks) parkedThreads(yield func(*thread) bool) {
	for f := range ss.parked {
		if f.thread != nil && !yield(f.thread) {
			return
		}
	}
}

// retire closes the calls of a thread that will never run again.
func (ss *stacks) retire(t *thread, rule event.Rule) {
	if t.fiber != nil {
		ss.remove(t.fiber, rule)
	}
}

func (ss *stacks) remove(f *fiber, rule event.Rule) {
	ss.unpark(f)
	ss.release(f, rule)
	ss.all.Remove(f.place)
	if ss.byKey[f.key] == f {
		delete(ss.byKey, f.key)
	}
	if ss.byRecord[f.task.record] == f {
		delete(ss.byRecord, f.task.record)
	}
}

// start switches to a new stack that begins at a block. A parked stack with the same key has ended.
func (ss *stacks) start(key uint64, at *Block) {
	if old := ss.byKey[key]; old != nil && old.parked {
		ss.remove(old, byStackReuse)
	}
	t := ss.begin(key, ss.e.nameAt(at))
	t.beginAt(at, byNewStack)
	if t.evidence() == ByReplacement {
		ss.e.watchOpening(t, at)
	}
}

func (ss *stacks) begin(key uint64, name string) *thread {
	t := ss.newThread(name)
	t.fiber.key = key
	ss.byKey[key] = t.fiber
	ss.e.switchTo(t)
	return t
}

// resume switches to a parked stack.
func (ss *stacks) resume(f *fiber) *thread {
	ss.unpark(f)
	if f.thread != nil {
		ss.e.switchTo(f.thread)
		return f.thread
	}
	ss.attach(f)
	ss.e.switchTo(f.thread)
	f.thread.inherit(f.saved, byThreadLimit)
	f.saved = nil
	ss.e.table.Outcome.Infer(ending.Guessed, "more stacks were alive at once than a trace can hold, "+
		"so some were closed while they waited; the calls that were open on those count twice")
	return f.thread
}
