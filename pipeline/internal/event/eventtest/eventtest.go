// Package eventtest checks, writes and prints event streams for tests.
package eventtest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
)

// Validator is a sink that keeps a stream, and refuses one that breaks the
// promises of package event. It does not ask for switches.
type Validator struct {
	Table  *event.Table
	Events []event.Event
	Broken bool // it has refused the stream

	threads        []thread
	closed         bool
	knownMethodIDs int
}

type thread struct {
	stack []event.MethodID
	last  event.Event
}

func (v *Validator) Write(batch []event.Event) error {
	for _, e := range batch {
		if err := v.check(e); err != nil {
			return v.refuse("%+v %w", e, err)
		}
	}
	v.Events = append(v.Events, batch...)
	return nil
}

func (v *Validator) check(e event.Event) error {
	// The table is copied only for an id that it lacked when it was last asked.
	if e.Action != event.Run && int(e.Method) >= v.knownMethodIDs {
		v.knownMethodIDs = len(v.Table.Methods())
	}
	if int(e.Thread) >= v.Table.ThreadCount() {
		return errors.New("names a thread that the table lacks")
	}
	t := event.At(&v.threads, e.Thread)
	switch depth := len(t.stack); {
	case v.closed:
		return errors.New("comes after Close")
	case e.Action == event.Run && v.Table.WantsRuns:
		if e.Wall < t.last.Wall || e.CPU < t.last.CPU {
			return fmt.Errorf("makes time run backwards from %+v", t.last)
		}
	case e.Action > event.Unwind:
		return errors.New("is no entry, exit or unwind")
	case int(e.Method) >= v.knownMethodIDs:
		return errors.New("names a method that the table lacks")
	case e.Wall < t.last.Wall || e.CPU < t.last.CPU:
		return fmt.Errorf("makes time run backwards from %+v", t.last)
	case e.Action == event.Enter && depth == event.MaxDepth:
		return errors.New("makes the stack too deep")
	case e.Action == event.Enter:
		t.stack = append(t.stack, e.Method)
	case depth == 0 || t.stack[depth-1] != e.Method:
		return fmt.Errorf("does not close the innermost of %v", t.stack)
	default:
		t.stack = t.stack[:depth-1]
	}
	t.last = e
	return nil
}

func (v *Validator) Close() error {
	if v.closed {
		return v.refuse("the stream is closed twice")
	}
	v.closed = true
	for id, t := range v.threads {
		if len(t.stack) > 0 {
			return v.refuse("thread %d ends with %v open", id, t.stack)
		}
		if t.last.Wall > v.Table.End {
			return v.refuse("thread %d has an event at %d, after the end at %d", id, t.last.Wall, v.Table.End)
		}
	}
	return nil
}

func (v *Validator) refuse(format string, args ...any) error {
	v.Broken = true
	return fmt.Errorf(format, args...)
}

const signs = "+-!" // by action

// Spell writes an event's action and method: "+main", "-main", or "!main" for an unwind. A run is "@1".
func Spell(table *event.Table, e event.Event) string {
	if e.Action == event.Run {
		return fmt.Sprint("@", e.Code())
	}
	return signs[e.Action:e.Action+1] + table.Method(e.Method).Name
}

// Text prints the stream in the form that Feed reads.
func (v *Validator) Text() string {
	var lines []string
	for _, e := range v.Events {
		pid := v.Table.Thread(e.Thread).PID
		lines = append(lines, fmt.Sprintf("%d %d %d %s", pid, e.Wall, e.CPU, Spell(v.Table, e)))
	}
	return strings.Join(lines, "; ")
}

var eventText = regexp.MustCompile(`^-?\d+ \d+ \d+ [-+!][^-+!;\s][^;\s]*$`)

// Feed writes events like "7 100 40 +main; 7 110 50 -main" (pid, wall time,
// thread time, event) to a sink and closes it. Names that start with "k_" are
// in the kernel, and with "lib_" in a library; "irq_f" is f as it begins an interrupt.
// It fails the test if the text has any other form, or if its events do not make a valid stream.
func Feed(t testing.TB, table *event.Table, sink event.Sink, text string) {
	t.Helper()
	events, err := parse(table, text)
	if err != nil {
		t.Fatal(err)
	}
	out := event.NewEmitter(sink)
	for _, e := range events {
		*out.Add() = e
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
}

func parse(table *event.Table, text string) ([]event.Event, error) {
	table.Unit = cmp.Or(table.Unit, event.Cycles)
	threads := map[int64]event.ThreadID{}
	methods := map[string]event.MethodID{}
	valid := &Validator{Table: table}
	for line := range strings.SplitSeq(text, "; ") {
		var pid int64
		var e event.Event
		var word string
		_, err := fmt.Sscanf(line, "%d %d %d %s", &pid, &e.Wall, &e.CPU, &word)
		if err != nil || !eventText.MatchString(line) {
			return nil, fmt.Errorf("%q is not a pid, two times, and +name, -name or !name", line)
		}
		name := word[1:]
		if _, known := threads[pid]; !known {
			threads[pid], err = table.AddThread(event.Thread{PID: pid, Process: pid, Name: fmt.Sprint("thread-", pid)})
		}
		if _, known := methods[name]; !known && err == nil {
			methods[name], err = table.AddMethod(methodNamed(name))
		}
		e.Thread = threads[pid]
		e.Method = methods[name]
		e.Action = event.Action(strings.IndexByte(signs, word[0]))
		table.Start, table.End = cmp.Or(table.Start, e.Wall), max(table.End, e.Wall)
		if err := cmp.Or(err, valid.Write([]event.Event{e})); err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
	}
	return valid.Events, valid.Close()
}

func methodNamed(name string) event.Method {
	switch {
	case strings.HasPrefix(name, "k_"):
		return event.Method{Label: event.Label{Class: event.KernelFile, Name: name}, Kind: event.Kernel}
	case strings.HasPrefix(name, "irq_"):
		m := methodNamed(strings.TrimPrefix(name, "irq_"))
		m.Interrupt = true
		return m
	case strings.HasPrefix(name, "lib_"):
		return event.Method{Label: event.Label{Class: "lib.so", Name: name}, Kind: event.Native, Library: true}
	}
	return event.Method{Label: event.Label{Class: "app", Name: name}, Kind: event.Native}
}
