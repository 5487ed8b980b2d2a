// Package pprof reads and writes profiles for "go tool pprof" and the viewers that read its format.
package pprof

import (
	"bufio"
	"fmt"
	"io"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/format/protobuf"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Write writes a profile without compression. Each sample is labelled with its thread.
// A sample lists its whole stack, so only one is held in memory at a time.
func Write(to io.Writer, p *profile.Profile, addressOf Addresser) error {
	if err := p.CheckStacks(event.MaxDepth, true); err != nil {
		return err
	}
	w := &writer{
		out:         bufio.NewWriterSize(to, 1<<16),
		profile:     p,
		tables:      newTables(p, addressOf),
		countsCalls: p.Table.Unit != event.Samples,
	}
	if _, err := w.out.Write(w.header()); err != nil {
		return err
	}
	for _, thread := range p.Children(profile.Root) {
		if err := w.writeSamples(thread); err != nil {
			return err
		}
	}
	w.tables.defineMappings(w.hasLines)
	w.addComments()
	if _, err := w.out.Write(w.tables.definitions); err != nil {
		return err
	}
	return w.out.Flush()
}

type writer struct {
	out         *bufio.Writer
	profile     *profile.Profile
	tables      *tables
	hasLines    bool
	countsCalls bool

	// These buffers are reused from one sample to the next.
	locations, values, sample, field protobuf.Message
}

// header returns the fields that say what the samples measure.
func (w *writer) header() protobuf.Message {
	table := w.profile.Table
	name, unit := string(w.profile.Unit), "count"
	if w.profile.Unit.IsTime() {
		name, unit = "time", string(w.profile.Unit)
	}
	if table.Clock() == event.WallClock {
		name = "wall"
	}
	time := w.valueType(name, unit)
	header := protobuf.Message{}.Nest(profileSampleType, time)
	if w.countsCalls {
		header = header.Nest(profileSampleType, w.valueType("calls", "count"))
	}
	if table.HasDate() {
		header = header.Number(profileTimeNanos, uint64(table.Date.UnixNano()))
	}
	return header.
		Nest(profilePeriodType, time).
		Number(profilePeriod, 1).
		Number(profileDefaultSampleType, w.tables.stringIndex(name))
}

// addComments says how the run ended: in words, and then with all else that our reader needs.
func (w *writer) addComments() {
	table := w.profile.Table
	end := table.Outcome.Ending()
	for _, sentence := range end.Sentences() {
		w.tables.comment(sentence)
	}
	for _, note := range ending.Notes(end) {
		w.tables.comment(hidden + note.String())
	}
	w.tables.comment(fmt.Sprint(lengthKey, "=", w.profile.Length, " ", w.profile.Unit))
	if table.Sample != "" {
		w.tables.comment(sampleKey + "=" + table.Sample)
	}
}

func (w *writer) valueType(name, unit string) protobuf.Message {
	return protobuf.Message{}.
		Number(valueTypeType, w.tables.stringIndex(name)).
		Number(valueTypeUnit, w.tables.stringIndex(unit))
}

// writeSamples writes a sample for each call path of a thread, and for each position in its last call.
func (w *writer) writeSamples(thread profile.NodeID) error {
	labels := w.labels(w.profile.Thread(thread))
	var callers callerList
	for path := range w.profile.Paths(thread) {
		id := path[len(path)-1]
		if id == thread {
			continue
		}
		depth := len(path) - 2
		callers.keep(max(depth-1, 0))
		if depth > 0 {
			callers.push(w.callerLocation(id))
		}
		for _, s := range w.samplesOf(id) {
			if s.time == 0 && s.calls == 0 {
				continue
			}
			if err := w.writeSample(s, callers.encoded(), labels); err != nil {
				return err
			}
		}
	}
	return nil
}

// sample is the innermost location of a stack, with its values.
type sample struct{ location, time, calls uint64 }

// samplesOf puts a node's calls on its function's first line. So is its time, unless that has positions. A program's
// own code has a sample for each instruction, and a library's for each position, which keeps the file small.
func (w *writer) samplesOf(id profile.NodeID) []sample {
	n := &w.profile.Nodes[id]
	entry := w.tables.location(n.Method)
	if !w.profile.HasCode(id) {
		return []sample{{entry, n.Self, n.Calls}}
	}
	w.hasLines = true
	samples := []sample{{entry, 0, n.Calls}}
	for _, spent := range w.profile.SpentIn(id, isProgram(w.tables.method(n.Method))) {
		at := event.Instruction{Offset: spent.Offset, At: spent.At}
		if spent.Time > 0 {
			samples = append(samples, sample{w.tables.locationAt(n.Method, at), spent.Time, 0})
		}
	}
	return samples
}

func (w *writer) writeSample(s sample, callers, labels protobuf.Message) error {
	w.locations = append(w.locations[:0].Element(s.location), callers...)
	w.values = w.values[:0].Element(s.time)
	if w.countsCalls {
		w.values = w.values.Element(s.calls)
	}
	w.sample = w.sample[:0].Nest(sampleLocationIDs, w.locations).Nest(sampleValues, w.values)
	w.sample = append(w.sample, labels...)
	w.field = w.field[:0].Nest(profileSample, w.sample)
	_, err := w.out.Write(w.field)
	return err
}

// labels returns the fields that all samples of a thread share.
func (w *writer) labels(t event.Thread) protobuf.Message {
	label := func(key string) protobuf.Message {
		return protobuf.Message{}.Number(labelKey, w.tables.stringIndex(key))
	}
	caption := w.tables.stringIndex(words.Printable(t.Caption()))
	return protobuf.Message{}.
		Nest(sampleLabel, label("thread").Number(labelString, caption)).
		Nest(sampleLabel, label("pid").Number(labelNumber, uint64(t.Process))).
		Nest(sampleLabel, label("tid").Number(labelNumber, uint64(t.PID)))
}
