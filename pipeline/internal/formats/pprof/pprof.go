// Package pprof writes profiles for "go tool pprof" and the viewers that read its format.
package pprof

import (
	"bufio"
	"io"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/protobuf"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Write writes a profile without compression. Each sample is labelled with its thread.
// A sample lists its whole stack, so only one is held in memory at a time.
func Write(to io.Writer, p *profile.Profile) error {
	if err := p.CheckStacks(event.MaxDepth, true); err != nil {
		return err
	}
	w := &writer{
		out:         bufio.NewWriterSize(to, 1<<16),
		profile:     p,
		tables:      newTables(p),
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
	if _, err := w.out.Write(w.tables.definitions); err != nil {
		return err
	}
	return w.out.Flush()
}

type writer struct {
	out         *bufio.Writer
	profile     *profile.Profile
	tables      *tables
	countsCalls bool

	// These buffers are reused from one sample to the next.
	locations, values, sample, field protobuf.Message
}

// header returns the fields that say what the samples measure.
func (w *writer) header() protobuf.Message {
	table := w.profile.Table
	name, unit := string(table.Unit), "count"
	if table.Unit.IsTime() {
		name, unit = "time", string(table.Unit)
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

func (w *writer) valueType(name, unit string) protobuf.Message {
	return protobuf.Message{}.
		Number(valueTypeType, w.tables.stringIndex(name)).
		Number(valueTypeUnit, w.tables.stringIndex(unit))
}

// writeSamples writes a sample for each call path of a thread.
func (w *writer) writeSamples(thread profile.NodeID) error {
	labels := w.labels(w.profile.Thread(thread))
	var locationIDs []uint64 // of the stack, from the outermost frame in
	for n, stack := range w.profile.Stacks(thread) {
		locationIDs = append(locationIDs[:len(stack)-1], w.tables.location(n.Method))
		if n.Self == 0 && n.Calls == 0 {
			continue
		}
		if err := w.writeSample(n, locationIDs, labels); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeSample(n *profile.Node, locationIDs []uint64, labels protobuf.Message) error {
	w.locations = w.locations[:0]
	for _, id := range slices.Backward(locationIDs) {
		w.locations = w.locations.Element(id)
	}
	w.values = w.values[:0].Element(n.Self)
	if w.countsCalls {
		w.values = w.values.Element(n.Calls)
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
