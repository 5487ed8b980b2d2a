package hprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// emptyTrace is the agent's name for a stack with no frames.
const emptyTrace = "<empty trace>"

var ruleSampled = event.NewRule("a frame of a sampled stack")

// Spell writes the file's samples to sink as a stream, and closes it, so that
// the filters apply to them too. rename may change each method.
func (f *File) Spell(table *event.Table, sink event.Sink, rename func(*event.Method)) error {
	table.Timing = event.Timing{Unit: event.Samples, Clocks: event.ThreadOnly, IsSummed: true, Date: f.Date}
	s := speller{
		File: f, table: table, out: event.NewEmitter(sink), rename: rename, threadIDs: map[uint32]event.ThreadID{},
		byFrame: map[ID]event.MethodID{}, bySpelling: map[event.Method]event.MethodID{},
	}
	for _, t := range f.threads {
		s.thread(t.serial, f.text(t.name))
	}
	if f.Samples == nil || f.Samples.Sum() == 0 {
		return cmp.Or(s.out.Err(), ErrNoSamples)
	}
	// Each trace is written once, however often it is listed.
	counts := map[uint32]uint64{}
	for _, c := range f.Samples.Counts {
		counts[c.Trace] += c.Count
	}
	for _, c := range f.Samples.Counts {
		t, known := f.traces[c.Trace]
		if !known {
			s.out.Fail(fmt.Errorf("corrupt: samples are given for trace %d, which it does not define", c.Trace))
		} else if len(t.frames) > event.MaxDepth {
			s.out.Fail(event.ErrTooDeep)
		}
		if s.out.Err() == nil && counts[c.Trace] > 0 {
			s.spell(t, counts[c.Trace])
			delete(counts, c.Trace)
		}
	}
	if f.Samples.AreMilliseconds {
		table.Warn("it is a profile of cpu=times, so each sample stands for a millisecond")
	}
	if total, listed := f.Samples.Total, f.Samples.Sum(); total > listed && !f.Samples.isWhole {
		table.Warn(fmt.Sprintf("the profiler cut off %s of its %s, and shares are of the rest",
			words.Number(total-listed), words.Count(total, "sample")))
	}
	return s.out.Close()
}

// speller writes each sampled stack as its entries and then its exits.
type speller struct {
	*File
	table      *event.Table
	out        *event.Emitter
	rename     func(*event.Method)
	threadIDs  map[uint32]event.ThreadID
	byFrame    map[ID]event.MethodID
	bySpelling map[event.Method]event.MethodID
	clocks     []uint64
}

func (s *speller) spell(t trace, count uint64) {
	stack := make([]event.MethodID, len(t.frames))
	for i, id := range t.frames {
		stack[i] = s.frameMethod(id)
	}
	if len(stack) == 0 {
		stack = append(stack, s.method(event.Method{Label: event.Label{Name: emptyTrace}}))
	}
	name := ""
	if t.thread == 0 {
		name = "any thread"
	}
	thread := s.thread(t.thread, name)
	if s.out.Err() != nil {
		return
	}
	clock := event.At(&s.clocks, thread)
	emit := func(method event.MethodID, action event.Action) {
		*s.out.Add() = event.Event{
			Wall: s.table.End, CPU: *clock, Method: method, Thread: thread, Action: action, Rule: ruleSampled,
		}
	}
	for _, method := range slices.Backward(stack) {
		emit(method, event.Enter)
	}
	s.table.End += count
	*clock += count
	for _, method := range stack {
		emit(method, event.Exit)
	}
}

func (s *speller) thread(serial uint32, name string) event.ThreadID {
	id, known := s.threadIDs[serial]
	if !known {
		pid := cmp.Or(int64(serial), event.NoPID)
		var err error
		id, err = s.table.AddThread(event.Thread{PID: pid, Process: pid, Name: name})
		s.threadIDs[serial] = id
		s.out.Fail(err)
	}
	return id
}

func (s *speller) frameMethod(id ID) event.MethodID {
	if method, known := s.byFrame[id]; known {
		return method
	}
	fr, defined := s.frames[id]
	if !defined {
		s.out.Fail(fmt.Errorf("corrupt: a trace holds frame %#x, which it does not define", uint64(id)))
	}
	m := event.Method{Label: event.Label{Signature: s.text(fr.signature), Source: s.text(fr.source)}}
	m.Name = cmp.Or(strings.TrimSuffix(s.text(fr.name), m.Signature), "(unknown)")
	if class := s.classBySerial(fr.class); class != noClass {
		m.Class = class
	}
	switch {
	case fr.line != nativeLine || !isGuestFile(m.Source):
		m.Class = strings.ReplaceAll(m.Class, "/", ".")
		// The text form has a signature only in an overload's name.
		if open := strings.IndexByte(m.Name, '('); open > 0 && m.Signature == "" {
			m.Name, m.Signature = m.Name[:open], m.Name[open:]
		}
	case m.Class == event.KernelFile:
		m.Kind = event.Kernel
	default:
		m.Kind = event.Native
		m.SetPlace(m.Class)
	}
	if offset, found := strings.CutPrefix(m.Name, m.Class+"+0x"); found {
		m.Name = "0x" + offset
	}
	m.Unnamed = strings.HasPrefix(m.Name, "0x")
	s.byFrame[id] = s.method(m)
	return s.byFrame[id]
}

// isGuestFile tells our own frames of native code from those of Java's native methods.
func isGuestFile(source string) bool {
	return strings.HasPrefix(source, "/") || strings.HasPrefix(source, "[")
}

func (s *speller) method(m event.Method) event.MethodID {
	id, known := s.bySpelling[m]
	if spelled := m; !known {
		s.rename(&m)
		var err error
		id, err = s.table.AddMethod(m)
		s.bySpelling[spelled] = id
		s.out.Fail(err)
	}
	return id
}
