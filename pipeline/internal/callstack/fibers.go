package callstack

import (
	"container/list"
	"iter"
	"math"
	"slices"

	"emutrace/pipeline/internal/event"
)

// Fibers is the stacks that the threads of one address space switch between: fibers, coroutines,
// goroutines or tasks. Each is shown as a thread. One that no processor runs is parked.
type Fibers struct {
	// Labelled means that the guest says where a switch may be, so the machine does not look for any.
	Labelled bool

	m      *Machine
	facts  func() event.Thread
	all    list.List         // of *fiber, the last to be parked at the back
	byKey  map[uint64]*fiber // by label, or else by the stack pointer that it began with
	bySP   map[uint64]*fiber // parked ones, by the stack pointers at which they are likely to resume
	unused []*Thread         // whose stacks have ended

	hasSwitched bool
}

// fiber is one stack.
type fiber struct {
	thread *Thread // nil if that was taken for another stack
	saved  []Frame // its frames while it has no thread
	name   string
	key    uint64 // 0 for a stack that a processor began on
	parked bool
	place  *list.Element

	hasCalled bool // its first frame has made a call
}

const (
	// likelyResumes is how many of its innermost frames a parked stack is indexed by.
	likelyResumes = 4
	// nearThreadLimit is what a .trace file can hold, less some room for the threads that filters add.
	nearThreadLimit = math.MaxInt16 - 256
	sharedName      = "(several)"
)

// NewFibers returns an empty set. facts describes each thread that is added to the table.
func (m *Machine) NewFibers(facts func() event.Thread) *Fibers {
	return &Fibers{m: m, facts: facts, byKey: map[uint64]*fiber{}, bySP: map[uint64]*fiber{}}
}

// NewThread returns a thread with an empty stack, for a processor to begin on.
func (fs *Fibers) NewThread(name string) *Thread {
	f := &fiber{name: name}
	f.place = fs.all.PushBack(f)
	fs.attach(f)
	return f.thread
}

// attach gives a fiber a thread. Only near the limit is that one that was used before.
func (fs *Fibers) attach(f *fiber) {
	m := fs.m
	if len(m.threads) >= nearThreadLimit && len(fs.unused) == 0 {
		fs.evict()
	}
	if len(m.threads) < nearThreadLimit || len(fs.unused) == 0 {
		facts := fs.facts()
		facts.Name = f.name
		f.thread = m.NewThread(facts)
	} else {
		f.thread = fs.unused[len(fs.unused)-1]
		fs.unused = fs.unused[:len(fs.unused)-1]
		f.thread.reused = true
		f.thread.Rename(f.name)
		m.table.Warn("there are more threads than a trace can hold, so later ones reuse those that have ended")
	}
	f.thread.fibers = fs
	f.thread.fiber = f
}

// Rename gives a thread the name of its stack. If it has held stacks of other names, it has no name of its own.
func (t *Thread) Rename(name string) {
	if t.fiber != nil {
		t.fiber.name = name
	}
	if t.reused && t.m.table.Thread(t.ID).Name != name {
		name = sharedName
	}
	t.m.table.RenameThread(t.ID, name)
}

// SetName gives a stack a name of its own, which that of its first function does not replace.
func (t *Thread) SetName(name string) {
	t.Rename(name)
	t.fiber.hasCalled = true
}

// IsFiber is false for a stack that a processor began on.
func (t *Thread) IsFiber() bool { return t.fiber.key != 0 }

// evict takes the thread of the stack that has been parked longest.
func (fs *Fibers) evict() {
	for place := fs.all.Front(); place != nil; place = place.Next() {
		if f := place.Value.(*fiber); f.parked && f.key != 0 && f.thread != nil {
			f.saved = slices.Clone(f.thread.stack)
			fs.release(f, byThreadLimit)
			fs.all.MoveToBack(place)
			return
		}
	}
}

func (fs *Fibers) release(f *fiber, rule event.Rule) {
	if f.thread != nil {
		f.thread.End(rule)
		f.thread.fiber = nil
		fs.unused = append(fs.unused, f.thread)
		f.thread = nil
	}
}

func (f *fiber) frames() []Frame {
	if f.thread == nil {
		return f.saved
	}
	return f.thread.stack
}

func (f *fiber) innermostFrames() []Frame {
	frames := f.frames()
	return frames[max(len(frames)-likelyResumes, 0):]
}

// Park notes that the processor leaves a thread's stack, which any processor may later resume.
func (fs *Fibers) Park(t *Thread) {
	f := t.fiber
	f.parked = true
	fs.hasSwitched = true
	t.Pending = NoBlock
	fs.all.MoveToBack(f.place)
	if fs.Labelled {
		return
	}
	for _, frame := range f.innermostFrames() {
		fs.bySP[frame.callerSP] = f
	}
}

func (fs *Fibers) unpark(f *fiber) {
	f.parked = false
	for _, frame := range f.innermostFrames() {
		if fs.bySP[frame.callerSP] == f {
			delete(fs.bySP, frame.callerSP)
		}
	}
}

// Parked yields the parked stacks that have a thread, the last to be parked first.
func (fs *Fibers) Parked() iter.Seq[*Thread] {
	return func(yield func(*Thread) bool) {
		for place := fs.all.Back(); place != nil; place = place.Prev() {
			if f := place.Value.(*fiber); f.parked && f.thread != nil && !yield(f.thread) {
				return
			}
		}
	}
}

// Unpark switches to a parked stack.
func (fs *Fibers) Unpark(t *Thread) { fs.resume(t.fiber) }

// Retire closes the calls of a thread that will never run again.
func (fs *Fibers) Retire(t *Thread, rule event.Rule) {
	if t.fiber != nil {
		fs.retire(t.fiber, rule)
	}
}

func (fs *Fibers) retire(f *fiber, rule event.Rule) {
	fs.unpark(f)
	fs.release(f, rule)
	fs.all.Remove(f.place)
	if fs.byKey[f.key] == f {
		delete(fs.byKey, f.key)
	}
}

// HasSwitched reports whether any stack has been parked.
func (fs *Fibers) HasSwitched() bool { return fs.hasSwitched }

// Start switches to a new stack that begins at a site. A parked stack with the same key has ended.
func (fs *Fibers) Start(key uint64, at *Site) {
	if old := fs.byKey[key]; old != nil && old.parked {
		fs.retire(old, byStackReuse)
	}
	fs.begin(key, fs.m.NameAt(at)).Push(at, Reached, byNewStack)
}

// SwitchTo switches to the parked stack that has a label, or else to a new and empty one.
func (fs *Fibers) SwitchTo(label uint64, name string) *Thread {
	if f := fs.byKey[label]; f != nil && f.parked {
		return fs.resume(f)
	}
	return fs.begin(label, name)
}

func (fs *Fibers) begin(key uint64, name string) *Thread {
	t := fs.NewThread(name)
	t.fiber.key = key
	fs.byKey[key] = t.fiber
	fs.m.Switch(t)
	return t
}

// Resume switches to the parked stack that has a label, and goes on at a site. It reports whether there is one.
func (fs *Fibers) Resume(label uint64, at *Site) bool {
	f := fs.byKey[label]
	if f == nil || !f.parked {
		return false
	}
	t := fs.resume(f)
	if top := t.Top(); top.ReturnTo == at.Address {
		t.shift(fs.m.SP - top.callerSP)
		t.returnTo(at)
	} else {
		t.Unwind(at)
	}
	return true
}

func (fs *Fibers) resume(f *fiber) *Thread {
	fs.unpark(f)
	if f.thread != nil {
		fs.m.Switch(f.thread)
		return f.thread
	}
	fs.attach(f)
	fs.m.Switch(f.thread)
	f.thread.Inherit(f.saved, byThreadLimit)
	f.saved = nil
	fs.m.table.Warn("more stacks were alive at once than a trace can hold, so some were closed while they waited; " +
		"the calls that were open on those count twice")
	return f.thread
}

// shift follows a stack that was copied to another place.
func (t *Thread) shift(distance uint64) {
	for i := 0; distance != 0 && i < len(t.stack); i++ {
		if t.stack[i].callerSP != 0 {
			t.stack[i].callerSP += distance
		}
	}
}
