package callstack

import (
	"math"

	"emutrace/pipeline/internal/event"
)

// anyNativeMethod is what a native method is matched by: its entry and exit can
// have different addresses, so they pair by position.
const anyNativeMethod = math.MaxUint32

// javaStack is a thread's Java frames, and how they divide its other stacks.
type javaStack struct {
	javaCalls event.Stack
	outer     []layer // for each Java frame, the layer that it was entered from
	layer

	// The VM reports an entry from inside a helper, which is no caller of the
	// method. So the entry waits until the helper has returned, and is backdated.
	entering bool
	entry    pendingEntry
}

// layer is the part of a thread's stacks inside its innermost Java frame.
type layer struct {
	base         int  // the index of its first native frame
	floor        int  // the shown frames below it, the Java frame included
	interpreting bool // the Java frame is interpreted, so user-mode code is its own time
}

type pendingEntry struct {
	at      moment
	method  event.MethodID
	native  bool
	callers int // how many native frames may have led to it
}

func (b *builder) enterJava(t *thread, method event.MethodID, native bool) {
	b.settle(t)
	if t.interpreting || len(t.stack) == 0 || t != b.running {
		b.openJava(t, method, native)
		return
	}
	t.entry = pendingEntry{at: b.clocks(t), method: method, native: native, callers: t.callStart()}
	t.entering = true
}

// settle shows a pending entry, because something else is about to happen.
func (b *builder) settle(t *thread) {
	if t.entering {
		b.hide(t, t.entry.callers, event.Exit)
		b.openJava(t, t.entry.method, t.entry.native)
		t.entering = false
	}
}

func (b *builder) openJava(t *thread, method event.MethodID, native bool) {
	b.open(t, method)
	if native {
		method = anyNativeMethod
	}
	t.javaCalls.Push(method)
	t.outer = append(t.outer, t.layer)
	t.layer = layer{base: len(t.stack), floor: len(t.shown), interpreting: !native}
}

// exitJava closes the innermost open call of a method, and all inside it.
func (b *builder) exitJava(t *thread, method event.MethodID, action event.Action) {
	b.settle(t)
	depth := t.javaCalls.Find(method)
	if depth < 0 {
		b.strayExits++
		return
	}
	for t.javaCalls.Len() > depth+1 {
		b.closeJava(t, event.Unwind)
	}
	b.closeJava(t, action)
	if !t.interpreting || len(t.shown) > t.floor {
		b.catchUp(t)
	}
}

func (b *builder) closeJava(t *thread, action event.Action) {
	b.hide(t, t.base, event.Exit)
	b.closeTo(t, t.floor, event.Exit)
	b.closeTo(t, t.floor-1, action)
	t.javaCalls.Pop()
	outer := t.outer[len(t.outer)-1]
	outer.base = min(outer.base, t.base)
	t.layer, t.outer = outer, t.outer[:len(t.outer)-1]
}

// catchUp brings the shown stack into line with the native one, which has moved
// on while a Java frame covered it. The VM's helper, on top, stays hidden unless
// there is nothing else to show.
func (b *builder) catchUp(t *thread) {
	next, depth := len(t.stack), t.floor
	for next > t.base && t.stack[next-1].shownAt == hidden {
		next--
	}
	if next > t.base {
		depth = int(t.stack[next-1].shownAt) + 1
	}
	b.closeTo(t, depth, event.Exit)
	for ; next < len(t.stack) && !t.interpreting; next++ {
		if f := &t.stack[next]; f.role != barrier && (next < t.callStart() || len(t.shown) == 0) {
			b.show(t, f)
		}
	}
}
