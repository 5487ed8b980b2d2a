package shape

import "emutrace/pipeline/internal/event"

// Window keeps the wall times from From up to To. Calls that cross an edge are
// cut there, and each thread's clock starts again from 0.
type Window struct {
	table    *event.Table
	out      *event.Emitter
	from, to uint64
	threads  []windowThread
}

type windowThread struct {
	stack           []event.MethodID
	last            event.Event
	firstCPU        uint64
	opened, cutShut bool
}

// NewWindow returns the filter.
func NewWindow(next event.Sink, table *event.Table, from, to uint64) *Window {
	return &Window{table: table, out: event.NewEmitter(next), from: from, to: to}
}

func (w *Window) clip(wall uint64) uint64 { return min(max(wall, w.from), w.to) }

func (w *Window) Write(batch []event.Event) error {
	if w.threads == nil {
		w.table.Start, w.table.LeastEnd = w.clip(w.table.Start), min(w.table.LeastEnd, w.to)
	}
	for _, e := range batch {
		t := event.At(&w.threads, e.Thread)
		if t.cutShut {
			continue
		}
		if !t.opened && e.Wall > w.from {
			t.opened, t.firstCPU = true, t.cpuAt(w.from, e)
			for _, method := range t.stack {
				*w.out.Add() = event.Event{Wall: w.from, Method: method, Thread: e.Thread}
			}
		}
		if t.cutShut = e.Wall > w.to || e.Wall == w.to && e.Action == event.Enter; t.cutShut {
			cpu := t.cpuAt(w.to, e) - t.firstCPU
			for i := len(t.stack) - 1; i >= 0; i-- {
				*w.out.Add() = event.Event{Wall: w.to, CPU: cpu, Method: t.stack[i], Thread: e.Thread, Action: event.Exit}
			}
			continue
		}
		if t.last = e; e.Action == event.Enter {
			t.stack = append(t.stack, e.Method)
		} else {
			t.stack = t.stack[:len(t.stack)-1]
		}
		if t.opened {
			e.CPU -= t.firstCPU
			*w.out.Add() = e
		}
	}
	return w.out.Err()
}

// cpuAt returns the thread's clock at a time between its last event and its
// next. A thread that wakes has an event at once, so whatever it ran between
// two events, it ran straight after the first.
func (t *windowThread) cpuAt(wall uint64, next event.Event) uint64 {
	if len(t.stack) == 0 {
		return next.CPU
	}
	return t.last.CPU + min(next.CPU-t.last.CPU, wall-t.last.Wall)
}

func (w *Window) Close() error {
	w.table.End = w.clip(w.table.End)
	return w.out.Close()
}
