package filter

import (
	"fmt"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

var ruleWindowEnd = event.NewRule("cut at the window's end")

// Window keeps the events between two wall times. Calls that cross an edge are
// cut there, and each thread's clock starts again from 0.
//
// With switches, a thread has either run or
// slept all the way from one event to its next, so its clock at an edge is
// exact. Without them that clock is estimated.
type Window struct {
	table    *event.Table
	out      *event.Emitter
	from, to edge
	threads  []windowThread

	// On one CPU, no other thread can have run in a stretch that one thread ran throughout.
	// busy is the sum of such stretches, and busyUntil is the end of the last.
	busy, busyUntil uint64

	kept, maxError uint64 // the thread time inside calls, and how far off that may be
}

type edge struct {
	wall uint64
	busy uint64 // how much of the time before it is known to be busy
}

type windowThread struct {
	stack          []event.MethodID
	last           event.Event
	busy           uint64 // the window's, at the last event
	firstCPU       uint64
	core           event.Core
	started, ended bool
}

// NewWindow returns the filter.
func NewWindow(next event.Sink, table *event.Table, from, to uint64) *Window {
	return &Window{table: table, out: event.NewEmitter(next), from: edge{wall: from}, to: edge{wall: to}}
}

// SetEdges moves the window, before the first event.
func (w *Window) SetEdges(from, to uint64) { w.from.wall, w.to.wall = from, to }

// WantsSwitches makes it an [event.SwitchSink].
func (w *Window) WantsSwitches() bool { return true }

func (w *Window) clip(wall uint64) uint64 { return min(max(wall, w.from.wall), w.to.wall) }

func (w *Window) Write(batch []event.Event) error {
	if w.threads == nil {
		w.table.Start = w.clip(w.table.Start)
		w.table.LeastEnd = min(w.table.LeastEnd, w.to.wall)
	}
	for _, e := range batch {
		t := event.At(&w.threads, e.Thread)
		if !t.started && e.Wall > w.from.wall {
			w.start(t, e)
		}
		if !t.ended && (e.Wall > w.to.wall || e.Wall == w.to.wall && (e.Action == event.Enter || e.Action == event.Run)) {
			w.end(t, e)
		}
		if t.started && !t.ended {
			w.pass(t, e)
		}
		w.follow(t, e)
	}
	return w.out.Err()
}

// start enters the calls that a thread is in at the first edge.
func (w *Window) start(t *windowThread, next event.Event) {
	t.started = true
	t.firstCPU = w.cpuAt(w.from, t, next)
	for _, method := range t.stack {
		*w.out.Add() = event.Event{Wall: w.from.wall, Method: method, Thread: next.Thread, Rule: event.WindowStart}
	}
	w.out.Switch(next.Thread, t.core, w.from.wall, 0)
	if t.last.Action == event.Run {
		*w.out.Add() = event.Event{Wall: w.from.wall, Method: t.last.Method, Thread: next.Thread, Action: event.Run}
	}
}

// end leaves the calls that a thread is in at the second edge.
func (w *Window) end(t *windowThread, next event.Event) {
	t.ended = true
	cpu := max(w.cpuAt(w.to, t, next), t.firstCPU)
	w.count(t, cpu)
	exit := event.Event{Wall: w.to.wall, CPU: cpu - t.firstCPU, Thread: next.Thread, Action: event.Exit}
	exit.Rule = ruleWindowEnd
	for _, method := range slices.Backward(t.stack) {
		exit.Method = method
		*w.out.Add() = exit
	}
}

// pass hands on an event inside the window.
func (w *Window) pass(t *windowThread, e event.Event) {
	w.count(t, e.CPU)
	e.CPU -= t.firstCPU
	if e.Action == event.Switch {
		w.out.Switch(e.Thread, e.Core(), e.Wall, e.CPU)
	} else {
		*w.out.Add() = e
	}
}

// count adds what a thread has run in the window since its last event.
func (w *Window) count(t *windowThread, cpu uint64) {
	if len(t.stack) > 0 {
		w.kept += cpu - max(t.last.CPU, t.firstCPU)
	}
}

// follow makes an event its thread's last.
func (w *Window) follow(t *windowThread, e event.Event) {
	start := t.last.Wall
	ranThroughout := len(t.stack) > 0 && e.CPU-t.last.CPU >= e.Wall-start
	if ranThroughout && start >= w.busyUntil && w.table.Unit.IsWork() {
		w.busy += e.Wall - start
		w.busyUntil = e.Wall
		w.from.busy += excess(min(e.Wall, w.from.wall), start)
		w.to.busy += excess(min(e.Wall, w.to.wall), start)
	}
	t.last = e
	t.busy = w.busy
	switch e.Action {
	case event.Enter:
		t.stack = append(t.stack, e.Method)
	case event.Exit, event.Unwind:
		t.stack = t.stack[:len(t.stack)-1]
	case event.Switch:
		t.core = e.Core()
	case event.Run:
	}
}

// cpuAt returns a thread's clock at an edge between its last event and its next.
// What it ran there is spread evenly over the time in which it can have run.
func (w *Window) cpuAt(at edge, t *windowThread, next event.Event) uint64 {
	if len(t.stack) == 0 {
		return next.CPU
	}
	ran := next.CPU - t.last.CPU
	before, after := at.wall-t.last.Wall, next.Wall-at.wall
	if w.table.Clocks == event.ThreadOnly {
		// This wall clock sums thread time, so the thread ran right up to its next event.
		return next.CPU - min(ran, after)
	}
	freeBefore := excess(before, excess(at.busy, t.busy))
	freeAfter := excess(after, w.busy-at.busy)
	if next.Wall >= w.busyUntil && freeBefore+freeAfter >= ran {
		before, after = freeBefore, freeAfter
	}
	estimate := event.Rate{Cycles: before + after, Per: before}.Ticks(ran)
	if least, most := excess(ran, after), min(ran, before); least < most {
		w.maxError += max(estimate-least, most-estimate)
	}
	return t.last.CPU + estimate
}

// excess returns by how much a is more than b, or 0.
func excess(a, b uint64) uint64 { return a - min(a, b) }

func (w *Window) Close() error {
	w.table.End = w.clip(w.table.End)
	if w.maxError > w.kept/100 {
		w.table.Outcome.Infer(ending.Guessed, fmt.Sprintf(
			"the trace does not say which threads ran at the window's edges, so the %s %s in it may be off by up to %s",
			words.Number(w.kept), w.table.Unit, words.Number(w.maxError)))
	}
	return w.out.Close()
}
