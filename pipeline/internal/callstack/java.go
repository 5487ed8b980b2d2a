package callstack

import (
	"math"

	"emutrace/pipeline/internal/event"
)

// AnyNativeMethod is what a native method's exit names. The VM can give its entry and
// its exit different addresses, so they pair by position.
const AnyNativeMethod = math.MaxUint32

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

// EnterJava opens the frame of a Java method, which is interpreted unless it is native.
func (t *Thread) EnterJava(method event.MethodID, native bool) {
	t.showPendingEntry()
	if t.interpreting || len(t.stack) == 0 || t != t.m.running {
		t.openJava(method, native)
		return
	}
	t.entry = pendingEntry{at: t.now(), method: method, native: native, callers: t.CallStart()}
	t.entering = true
}

// showPendingEntry is called before anything else can happen on the thread.
func (t *Thread) showPendingEntry() {
	if t.entering {
		t.hide(t.entry.callers, event.Exit, byJavaFrame)
		t.openJava(t.entry.method, t.entry.native)
		t.entering = false
	}
}

func (t *Thread) openJava(method event.MethodID, native bool) {
	t.open(method, byMethodRecord)
	if native {
		method = AnyNativeMethod
	}
	t.javaCalls.Push(method)
	t.outer = append(t.outer, t.layer)
	t.layer = layer{base: len(t.stack), floor: len(t.shown), interpreting: !native}
}

// ExitJava closes the innermost open call of a method, and all calls inside it.
func (t *Thread) ExitJava(method event.MethodID, action event.Action) {
	t.showPendingEntry()
	depth := t.javaCalls.Find(method)
	if depth < 0 {
		t.m.strayExits++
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

// DropJava closes all Java frames and keeps the native ones.
func (t *Thread) DropJava(rule event.Rule) {
	t.showPendingEntry()
	for t.javaCalls.Len() > 0 {
		t.closeJava(event.Exit, rule)
		t.uncover()
	}
}

func (t *Thread) closeJava(action event.Action, rule event.Rule) {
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
func (t *Thread) uncover() {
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
		if f := &t.stack[next]; f.Role != Barrier && (next < t.CallStart() || len(t.shown) == 0) {
			t.show(f, byJavaFrame)
		}
	}
}
