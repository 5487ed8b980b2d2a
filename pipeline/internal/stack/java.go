package stack

import (
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
)

// anyNativeMethod is what a native method's exit names. The VM can give its entry and
// its exit different addresses, so they pair by position.
const anyNativeMethod = math.MaxUint32

// javaStack is a thread's Java frames, and how they divide its other stacks.
type javaStack struct {
	javaCalls event.Stack
	outer     []layer // for each Java frame, the layer that it was entered from
	layer

	// The VM reports an entry from inside a helper, which is no caller of the
	// method. So the entry is pending until the helper has returned, and is backdated.
	entering bool
	entry    pendingEntry
}

// layer is the part of a thread's stacks inside its innermost Java frame.
type layer struct {
	base         int  // the index of its first native frame
	floor        int  // the number of shown frames below it, the Java frame included
	interpreting bool // the Java frame is interpreted, so user-mode code is its own time
}

type pendingEntry struct {
	at      moment
	method  event.MethodID
	native  bool
	callers int // how many native frames may have led to it
}

// methodCache saves looking up most of the addresses that a VM reports.
type methodCache struct {
	entries [1 << 12]struct {
		key    methodAddress
		method event.MethodID
	}
	changes uint64 // to any space
}

type methodAddress struct {
	space            uint32
	changes, address uint64
	native           bool
}

func (e *Engine) noteMethod(n *execution.Note) {
	if n.Kind == execution.MethodsLost {
		for _, t := range e.threads {
			t.dropJava(byDamage)
		}
		return
	}
	t := e.threadOf(n.Thread)
	if t == nil || e.cpu == nil {
		e.refuse("a Java call is reported before any thread runs")
		return
	}
	if t != e.running && !e.isTracingBlocks() {
		e.switchTo(t) // it is running, whatever the switches say
	}
	native := n.Value == 1
	action := event.Exit
	if n.Kind == execution.UnwindMethod {
		action = event.Unwind
	}
	switch {
	case n.Kind == execution.EnterMethod:
		t.enterJava(e.reportedMethod(n), native)
	case native:
		t.exitJava(anyNativeMethod, action)
	default:
		t.exitJava(e.reportedMethod(n), action)
	}
}

func (e *Engine) reportedMethod(n *execution.Note) event.MethodID {
	key := methodAddress{n.Space, e.methods.changes + 1, n.Address, n.Value == 1}
	cached := &e.methods.entries[n.Address/4%uint64(len(e.methods.entries))]
	if cached.key == key {
		return cached.method
	}
	space := e.spaceOf(n.Space)
	if space == nil {
		return 0
	}
	var err error
	if key.native {
		const thumbBit = 1
		cached.method, err = e.names.Native(e.names.LocateInProcess(&space.Space, n.Address&^thumbBit), true)
	} else {
		cached.method, err = e.names.Java(&space.Space, n.Address)
	}
	cached.key = key
	e.fail(err)
	return cached.method
}

// enterJava opens the frame of a Java method, which is interpreted unless it is native.
func (t *thread) enterJava(method event.MethodID, native bool) {
	t.showPendingEntry()
	if t.interpreting || len(t.stack) == 0 || t != t.e.running {
		t.openJava(method, native)
		return
	}
	t.entry = pendingEntry{at: t.now(), method: method, native: native, callers: t.stack.CallStart()}
	t.entering = true
}

// showPendingEntry is called before anything else can happen on the thread.
func (t *thread) showPendingEntry() {
	if t.entering {
		t.hide(t.entry.callers, event.Exit, byJavaFrame)
		t.openJava(t.entry.method, t.entry.native)
		t.entering = false
	}
}

func (t *thread) openJava(method event.MethodID, native bool) {
	t.open(method, byMethodRecord)
	if native {
		method = anyNativeMethod
	}
	t.javaCalls.Push(method)
	t.outer = append(t.outer, t.layer)
	t.layer = layer{base: len(t.stack), floor: len(t.shown), interpreting: !native}
}

// exitJava closes the innermost open call of a method, and all calls inside it.
func (t *thread) exitJava(method event.MethodID, action event.Action) {
	t.showPendingEntry()
	depth := t.javaCalls.Find(method)
	if depth < 0 {
		t.e.strayExits++
		return
	}
	for t.javaCalls.Len() > depth+1 {
		t.closeJava(event.Unwind, byOuterExit)
	}
	t.closeJava(action, byMethodRecord)
	if !t.interpreting || len(t.shown) > t.floor {
		t.uncover()
	}
}

// dropJava closes all Java frames and keeps the native ones.
func (t *thread) dropJava(rule event.Rule) {
	t.showPendingEntry()
	for t.javaCalls.Len() > 0 {
		t.closeJava(event.Exit, rule)
		t.uncover()
	}
}

func (t *thread) closeJava(action event.Action, rule event.Rule) {
	t.hide(t.base, event.Exit, byJavaFrame)
	t.closeTo(t.floor, event.Exit, byJavaFrame)
	t.closeTo(t.floor-1, action, rule)
	t.javaCalls.Pop()
	outer := t.outer[len(t.outer)-1]
	outer.base = min(outer.base, t.base)
	t.layer = outer
	t.outer = t.outer[:len(t.outer)-1]
}

// uncover brings the shown stack into line with the native one, which has moved
// on while a Java frame covered it. The VM's helper, on top, stays hidden unless
// there is nothing else to show.
func (t *thread) uncover() {
	next := len(t.stack)
	for next > t.base && t.stack[next-1].shownAt == hidden {
		next--
	}
	depth := t.floor
	if next > t.base {
		depth = int(t.stack[next-1].shownAt) + 1
	}
	t.closeTo(depth, event.Exit, byJavaFrame)
	for ; next < len(t.stack) && !t.interpreting; next++ {
		if f := &t.stack[next]; f.Role != Barrier && (next < t.stack.CallStart() || len(t.shown) == 0) {
			t.show(f, byJavaFrame)
		}
	}
}
