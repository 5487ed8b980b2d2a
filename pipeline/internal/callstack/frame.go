package callstack

import "emutrace/pipeline/internal/event"

// frame is a native call, or a barrier.
type frame struct {
	site     *site  // where it was entered; nil for a barrier
	returnTo uint64 // 0 if unknown; for a barrier, where to resume
	function uint32
	shownAt  int32  // its index in the shown stack, or hidden
	tails    uint16 // how many frames below it return when it does
	role     role
}

const hidden = -1

type role uint8

const (
	reached    role = iota // by a jump or a return
	called                 // by a call instruction
	barrier                // lies between interrupted code and what handles the exception
	handler                // the first frame of a signal handler
	trampoline             // what a signal handler returns to
)

func (t *thread) top() *frame { return &t.stack[len(t.stack)-1] }

// callStart returns the index of the frame that the innermost frame's chain of
// tail calls began with.
func (t *thread) callStart() int { return len(t.stack) - 1 - int(t.top().tails) }

func (b *builder) push(t *thread, f frame) {
	if t.entering {
		b.settle(t)
	}
	if len(t.stack) == event.MaxDepth {
		b.out.Fail(event.ErrTooDeep)
	}
	t.stack = append(t.stack, frame{site: f.site, returnTo: f.returnTo, shownAt: hidden, tails: f.tails, role: f.role})
	if top := t.top(); f.site != nil {
		top.function = f.site.ID
		if !t.interpreting || f.site.kernel {
			b.show(t, top)
		}
	}
}

func (b *builder) show(t *thread, f *frame) {
	s := f.site
	if !s.named {
		var err error
		s.method, err = b.names.Native(s.Location, f.role == called)
		s.named = true
		b.out.Fail(err)
	}
	// A native Java method's frame already stands for the function that implements it.
	if len(t.shown) != t.floor || t.floor == 0 || t.shown[t.floor-1] != s.method {
		b.open(t, s.method)
	}
	f.shownAt = int32(len(t.shown) - 1)
}

// popTo takes frames off the native stack until depth are left.
func (b *builder) popTo(t *thread, depth int, action event.Action) {
	b.hide(t, depth, action)
	t.stack = t.stack[:depth]
	t.base = min(t.base, depth)
	t.entry.callers = min(t.entry.callers, depth)
}

// hide stops showing the native frames from depth up. Those below the innermost
// Java frame cannot leave the shown stack before it does.
func (b *builder) hide(t *thread, depth int, action event.Action) {
	for i := len(t.stack) - 1; i >= max(depth, t.base); i-- {
		if f := &t.stack[i]; f.shownAt != hidden {
			b.closeTo(t, max(int(f.shownAt), t.floor), action)
			f.shownAt = hidden
		}
	}
}

// replaceTop puts a frame at to in the place of the innermost, with the same way back.
func (b *builder) replaceTop(t *thread, to *site) {
	f := *t.top()
	if f.site = to; f.role == called {
		f.role = reached
	}
	b.popTo(t, len(t.stack)-1, event.Exit)
	b.push(t, f)
}

// arrive makes sure that the innermost frame is that of the code now running.
func (b *builder) arrive(t *thread, at *site) {
	switch {
	case len(t.stack) == 0 || t.top().role == barrier:
		b.push(t, frame{site: at})
	case t.top().function != at.ID:
		b.replaceTop(t, at)
	}
}
