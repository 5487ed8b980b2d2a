package stack

import "emutrace/pipeline/internal/event"

// moment is a time on both of a thread's clocks.
type moment struct{ wall, cpu uint64 }

func (t *thread) now() moment {
	switch e := t.e; {
	case t.entering:
		return t.entry.at
	case t == e.running:
		return moment{max(e.now, t.leftAt), t.ran + e.now - e.since}
	default:
		return moment{max(e.now, t.leftAt), t.ran}
	}
}

// open adds a frame to the shown stack.
func (t *thread) open(method event.MethodID, rule event.Rule) {
	if len(t.shown) == event.MaxDepth {
		t.e.fail(event.ErrTooDeep)
	}
	at := t.now()
	t.shown = append(t.shown, method)
	t.describe(t.e.out.Add(), at, event.Enter, rule)
}

// describe fills in an event for the innermost frame that is shown. That is measurably faster than copying one.
func (t *thread) describe(e *event.Event, at moment, action event.Action, rule event.Rule) {
	e.Wall = at.wall
	e.CPU = at.cpu
	e.Method = t.shown[len(t.shown)-1]
	e.Thread = t.id
	e.Action = action
	e.Rule = rule
}

// closeTo takes frames off the shown stack until depth are left.
func (t *thread) closeTo(depth int, action event.Action, rule event.Rule) {
	at := t.now()
	for i := len(t.shown) - 1; i >= depth; i-- {
		t.describe(t.e.out.Add(), at, action, rule)
		t.shown = t.shown[:i]
	}
	t.meter.unchanged = min(t.meter.unchanged, len(t.shown))
}

func (e *Engine) methodAt(s *Block, called bool) event.MethodID {
	if !s.named {
		method, err := e.names.Native(s.Location, called)
		e.fail(err)
		s.method = method
		s.named = true
	}
	return s.method
}

// asInterrupt returns a method's twin that is marked as the start of an interrupt.
func (e *Engine) asInterrupt(method event.MethodID) event.MethodID {
	twin, known := e.interrupts[method]
	if !known && e.err() == nil {
		marked := *e.table.Method(method)
		marked.Interrupt = true
		var err error
		twin, err = e.table.AddMethod(marked)
		e.fail(err)
		e.interrupts[method] = twin
	}
	return twin
}

// waitingMethod stands for a function that goes on in another thread, which is no new call of it.
func (e *Engine) waitingMethod() event.MethodID {
	if e.waiting == nil {
		id, err := e.table.AddMethod(event.Method{Label: event.Label{Name: "(scheduler)"}, Kind: event.Native})
		e.fail(err)
		e.waiting = &id
	}
	return *e.waiting
}

// show adds a native frame to the shown stack.
func (t *thread) show(f *Frame, rule event.Rule) {
	s := f.Block
	if !s.named {
		t.e.methodAt(s, f.Role == Called)
	}
	if f.Role == Interruption {
		t.open(t.e.asInterrupt(s.method), rule)
		f.shownAt = int32(len(t.shown) - 1)
		return
	}
	if f.Role == Waiting {
		t.open(t.e.waitingMethod(), rule)
		f.shownAt = int32(len(t.shown) - 1)
		return
	}
	// A native Java method's frame already stands for the function that implements it.
	if len(t.shown) != t.floor || t.floor == 0 || t.shown[t.floor-1] != s.method {
		t.open(s.method, rule)
	}
	f.shownAt = int32(len(t.shown) - 1)
}

// hide stops showing the native frames from depth up. Those below the innermost
// Java frame cannot leave the shown stack before it does.
func (t *thread) hide(depth int, action event.Action, rule event.Rule) {
	for i := len(t.stack) - 1; i >= max(depth, t.base); i-- {
		if f := &t.stack[i]; f.shownAt != hidden {
			t.closeTo(max(int(f.shownAt), t.floor), action, rule)
			f.shownAt = hidden
		}
	}
}
