// Package eventtest checks, writes and prints event streams for tests.
package eventtest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
)

// Validator is a sink that keeps a stream, and refuses one that breaks the
// guarantees of package event.
type Validator struct {
	Table  *event.Table
	Events []event.Event
	Broken bool // it has refused the stream

	stacks [][]event.MethodID
	last   []event.Event
}

func (v *Validator) Write(batch []event.Event) error {
	for _, e := range batch {
		stack, last := event.At(&v.stacks, e.Thread), event.At(&v.last, e.Thread)
		switch n := len(*stack); {
		case e.Wall < last.Wall || e.CPU < last.CPU:
			return v.refuse(fmt.Errorf("time runs backwards from %+v to %+v", *last, e))
		case e.Action == event.Enter:
			*stack = append(*stack, e.Method)
		case n == 0 || (*stack)[n-1] != e.Method:
			return v.refuse(fmt.Errorf("%+v does not close the innermost of %v", e, *stack))
		default:
			*stack = (*stack)[:n-1]
		}
		*last = e
	}
	v.Events = append(v.Events, batch...)
	return nil
}

func (v *Validator) Close() error {
	for thread, stack := range v.stacks {
		if len(stack) > 0 {
			return v.refuse(fmt.Errorf("thread %d ends with %v open", thread, stack))
		}
		if end := v.last[thread].Wall; end > v.Table.End {
			return v.refuse(fmt.Errorf("thread %d has an event at %d, after the end at %d", thread, end, v.Table.End))
		}
	}
	return nil
}

func (v *Validator) refuse(err error) error {
	v.Broken = true
	return err
}

const signs = "+-!" // by action

// Spell writes an event's action and method: "+main", "-main", or "!main" for an unwind.
func Spell(table *event.Table, e event.Event) string {
	return signs[e.Action:e.Action+1] + table.Method(e.Method).Name
}

// Text prints the stream in the form that Feed reads.
func (v *Validator) Text() string {
	var lines []string
	for _, e := range v.Events {
		lines = append(lines, fmt.Sprintf("%d %d %d %s", v.Table.Thread(e.Thread).PID, e.Wall, e.CPU, Spell(v.Table, e)))
	}
	return strings.Join(lines, "; ")
}

// Feed writes events like "7 100 40 +main; 7 110 50 -main" (pid, wall time,
// thread time, event) to a sink and closes it. Names that start with "k_" are
// in the kernel, and with "lib_" in a library.
func Feed(t testing.TB, table *event.Table, sink event.Sink, text string) {
	t.Helper()
	out := event.NewEmitter(sink)
	table.Unit = cmp.Or(table.Unit, event.Cycles)
	threads, methods := map[int64]event.ThreadID{}, map[string]event.MethodID{}
	for line := range strings.SplitSeq(text, "; ") {
		var pid int64
		var e event.Event
		var spelled string
		_, err := fmt.Sscan(line, &pid, &e.Wall, &e.CPU, &spelled)
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		name := spelled[1:]
		if _, known := threads[pid]; !known {
			threads[pid], err = table.AddThread(event.Thread{PID: pid, Process: pid, Name: fmt.Sprint("thread-", pid)})
			out.Fail(err)
		}
		if _, known := methods[name]; !known {
			methods[name], err = table.AddMethod(methodNamed(name))
			out.Fail(err)
		}
		e.Thread, e.Method, e.Action = threads[pid], methods[name], event.Action(strings.Index(signs, spelled[:1]))
		table.Start, table.End = cmp.Or(table.Start, e.Wall), max(table.End, e.Wall)
		*out.Add() = e
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
}

func methodNamed(name string) event.Method {
	switch {
	case strings.HasPrefix(name, "k_"):
		return event.Method{Label: event.Label{Class: event.KernelFile, Name: name}, Kind: event.Kernel}
	case strings.HasPrefix(name, "lib_"):
		return event.Method{Label: event.Label{Class: "lib.so", Name: name}, Kind: event.Native, Library: true}
	}
	return event.Method{Label: event.Label{Class: "app", Name: name}, Kind: event.Native}
}
