package stack

import "emutrace/pipeline/internal/isa"

// This file names tasks that begin in one wrapper after the first function in which they differ.

// openingSteps is how far into a task that difference is looked for.
const openingSteps = 200

// opening is the tasks that have entered the same functions so far, in the same order.
type opening struct {
	last   *Block // at which the latest was entered
	tasks  []*fiber
	next   map[uint32]*opening // by function
	before *opening
	parts  bool // the tasks have gone on to different bodies from here
}

// join adds a task that enters a function.
func (o *opening) join(f *fiber, at *Block) {
	if o.next == nil {
		o.next = map[uint32]*opening{}
	}
	if o.next[at.ID] == nil {
		o.next[at.ID] = &opening{last: at, before: o}
	}
	f.opening = o.next[at.ID]
	f.opening.tasks = append(f.opening.tasks, f)
}

func (e *Engine) watchOpening(t *thread, at *Block) {
	e.openings.join(t.fiber, at)
	t.openingSteps = openingSteps
}

// noteOpening follows one of a task's first steps.
func (t *thread) noteOpening(from, to *Block) {
	if t.firstHandler > 0 {
		return
	}
	t.openingSteps--
	f := t.fiber
	if f == nil || f.isNamed {
		t.openingSteps = 0
		return
	}
	if !to.Entry || len(t.stack) < 2 || t.stack.Top().Block != to || from.ID == to.ID ||
		from.Ending == isa.ExceptionReturn {
		return
	}
	o := f.opening
	if differs := len(o.next) > 0 && o.next[to.ID] == nil; differs && !o.parts {
		// Deeper down, tasks with one body differ by chance, as when one of them has to wait.
		const deepestWrapper = 3
		isByPointer := from.Target == isa.NoAddress && len(t.stack) <= deepestWrapper+1
		if !isByPointer && (o.hasParted() || t.stack.CallStart() > 1) {
			t.openingSteps = 0
			return
		}
		o.parts = true
		for _, other := range o.next {
			other.name(other.tasks...)
		}
	}
	o.join(f, to)
	if o.parts {
		f.opening.name(f)
	}
}

// name calls tasks after the function that they have entered last.
func (o *opening) name(tasks ...*fiber) {
	for _, f := range tasks {
		if f.thread != nil && !f.isNamed {
			f.thread.rename(f.thread.e.nameAt(o.last))
		}
	}
}

// hasParted reports whether the tasks were told from others before they came here.
func (o *opening) hasParted() bool {
	return o.before != nil && (o.before.parts || o.before.hasParted())
}
