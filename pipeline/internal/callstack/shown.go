package callstack

import "emutrace/pipeline/internal/event"

// moment is a time on both of a thread's clocks.
type moment struct{ wall, cpu uint64 }

func (t *Thread) now() moment {
	switch m := t.m; {
	case t.entering:
		return t.entry.at
	case t == m.running:
		return moment{max(m.Now, t.leftAt), t.ran + m.Now - m.since}
	default:
		return moment{max(m.Now, t.leftAt), t.ran}
	}
}

// open adds a frame to the shown stack.
func (t *Thread) open(method event.MethodID, rule event.Rule) {
	if len(t.shown) == event.MaxDepth {
		t.m.Fail(event.ErrTooDeep)
	}
	at := t.now()
	t.shown = append(t.shown, method)
	*t.m.out.Add() = event.Event{Wall: at.wall, CPU: at.cpu, Method: method, Thread: t.ID, Rule: rule}
}

// closeTo takes frames off the shown stack until depth are left.
func (t *Thread) closeTo(depth int, action event.Action, rule event.Rule) {
	at := t.now()
	for i := len(t.shown) - 1; i >= depth; i-- {
		*t.m.out.Add() = event.Event{
			Wall: at.wall, CPU: at.cpu, Method: t.shown[i], Thread: t.ID, Action: action, Rule: rule,
		}
		t.shown = t.shown[:i]
	}
}

func (m *Machine) methodAt(s *Site, called bool) event.MethodID {
	if !s.named {
		method, err := m.names.Native(s.Location, called)
		m.Fail(err)
		s.method = method
		s.named = true
	}
	return s.method
}

// asInterrupt returns a method's twin that is marked as the start of an interrupt.
func (m *Machine) asInterrupt(method event.MethodID) event.MethodID {
	twin, known := m.interrupts[method]
	if !known && m.Err() == nil {
		marked := *m.table.Method(method)
		marked.Interrupt = true
		var err error
		twin, err = m.table.AddMethod(marked)
		m.Fail(err)
		m.interrupts[method] = twin
	}
	return twin
}

// show adds a native frame to the shown stack.
func (t *Thread) show(f *Frame, rule event.Rule) {
	s := f.Site
	if !s.named {
		t.m.methodAt(s, f.Role == Called)
	}
	if f.Role == Interruption {
		t.open(t.m.asInterrupt(s.method), rule)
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
func (t *Thread) hide(depth int, action event.Action, rule event.Rule) {
	for i := len(t.stack) - 1; i >= max(depth, t.base); i-- {
		if f := &t.stack[i]; f.shownAt != hidden {
			t.closeTo(max(int(f.shownAt), t.floor), action, rule)
			f.shownAt = hidden
		}
	}
}
