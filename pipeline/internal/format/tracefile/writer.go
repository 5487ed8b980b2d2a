// Package tracefile converts between event streams and .trace files, whose bytes package
// dmtrace handles. What the format has no field for, such as the unit of time and where a
// method's code lives, goes into keys of the *version section, and reading restores it.
package tracefile

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

// Writer turns a stream into a .trace file.
type Writer struct {
	table   *event.Table
	file    *dmtrace.Writer
	layout  dmtrace.Layout
	records []dmtrace.Record
	written uint64

	tick tick
	// wallOrigin is taken off wall times, in a stream that starts so late that
	// its tick would otherwise be longer than its length calls for.
	wallOrigin uint64

	// Ids in the file, by id in the stream; 0 until first used.
	methodIDs []uint32
	threadIDs []uint16
	ids       *threadIDs
	twins     event.Twins
	// Ids in the stream, in order of first use.
	methods []event.MethodID
	threads []event.ThreadID
}

// NewWriter returns a Writer whose tick is a cycle, or a microsecond if the
// clock rate is not 0.
func NewWriter(table *event.Table, spool dmtrace.Spool, layout dmtrace.Layout, megahertz float64) *Writer {
	return &Writer{table: table, file: dmtrace.NewWriter(spool, layout), layout: layout, tick: newTick(megahertz)}
}

func (w *Writer) begin() {
	w.ids = newThreadIDs(w.table.Threads())
	if w.table.Unit.IsTime() {
		w.tick = newTick(0)
	}
	if w.isWallOnly() {
		w.file.UseOneClock()
	}
	if w.tick.count(w.table.Start) >= tickLimit/2 {
		w.wallOrigin = w.table.Start - 1
	}
	if w.layout == dmtrace.Version3 {
		w.tick.fit(max(w.table.LeastEnd, w.wallOrigin) - w.wallOrigin)
	}
}

func (w *Writer) isWallOnly() bool { return w.table.Clocks == event.WallOnly }

func (w *Writer) Write(batch []event.Event) error {
	if len(batch) == 0 {
		return nil
	}
	if w.ids == nil {
		w.begin()
	}
	w.records = slices.Grow(w.records[:0], len(batch))[:len(batch)]
	isRecorded := w.timesAreTicks() && w.recordKnown(batch)
	if !isRecorded {
		if err := w.record(batch); err != nil {
			return err
		}
	}
	w.written += uint64(len(batch))
	return w.file.Write(w.records)
}

// record makes a batch's records, and gives out the ids and lengthens the tick as they need.
func (w *Writer) record(batch []event.Event) error {
	if err := w.makeRoomFor(w.latest(batch)); err != nil {
		return err
	}
	for i := range batch {
		e := &batch[i]
		if int(e.Method) >= len(w.methodIDs) || w.methodIDs[e.Method] == 0 {
			w.methodID(e.Method)
		}
		if int(e.Thread) >= len(w.threadIDs) || w.threadIDs[e.Thread] == 0 {
			id, err := w.ids.assign(w.table.Thread(e.Thread))
			if err != nil {
				return err
			}
			w.threads = append(w.threads, e.Thread)
			*event.At(&w.threadIDs, e.Thread) = id
		}
		r := &w.records[i]
		r.Thread = w.threadIDs[e.Thread]
		r.Method = w.methodIDs[e.Method]
		r.Time = uint32(w.tick.count(e.CPU))
		if w.layout == dmtrace.Version3 {
			r.Action = dmtrace.Action(e.Action)
			r.Wall = uint32(w.tick.count(e.Wall - w.wallOrigin))
		} else {
			r.Action = min(dmtrace.Action(e.Action), dmtrace.Exit)
		}
		if w.isWallOnly() {
			r.Time = uint32(w.tick.count(e.Wall - w.wallOrigin))
		}
	}
	return nil
}

// methodID returns a method's id in the file. Version 2 cannot mark an interrupt, so twins share an id there.
func (w *Writer) methodID(method event.MethodID) uint32 {
	listed := method
	if w.layout == dmtrace.Version2 {
		listed = w.twins.Join(w.table, method)
	}
	if *event.At(&w.methodIDs, listed) == 0 {
		w.methods = append(w.methods, listed)
		w.methodIDs[listed] = 4 * uint32(len(w.methods))
	}
	id := w.methodIDs[listed]
	*event.At(&w.methodIDs, method) = id
	return id
}

// latest returns the greatest time that the batch's records will hold.
func (w *Writer) latest(batch []event.Event) uint64 {
	var cpu, wall uint64
	for i := range batch {
		cpu, wall = max(cpu, batch[i].CPU), max(wall, batch[i].Wall)
	}
	if w.layout == dmtrace.Version2 && !w.isWallOnly() {
		return cpu
	}
	return max(cpu, wall-w.wallOrigin)
}

// makeRoomFor lengthens the tick if a time would not fit, and rescales the spool.
func (w *Writer) makeRoomFor(time uint64) error {
	factor := w.tick.fit(time)
	if factor == 1 {
		return nil
	}
	return w.file.Revise(func(r dmtrace.Record) dmtrace.Record {
		r.Time, r.Wall = uint32(uint64(r.Time)/factor), uint32(uint64(r.Wall)/factor)
		return r
	})
}

func (w *Writer) Close() error {
	if w.ids == nil {
		return nil
	}
	if w.layout == dmtrace.Version3 {
		if err := w.makeRoomFor(w.table.End - w.wallOrigin); err != nil {
			return err
		}
	}
	if w.tick.scale > 1 {
		w.table.Warn(fmt.Sprintf("the trace is too long for 31-bit times, so one tick is %v %s", w.tick, w.table.Unit))
	}
	return w.settleThreadIDs()
}

// settleThreadIDs assigns ids again, now that all pids are known. They differ
// only if the source met a pid after a spare id had been given out.
func (w *Writer) settleThreadIDs() error {
	ids := newThreadIDs(w.table.Threads())
	final := make([]uint16, maxThreadID+1) // by the id in the spool
	changed := false
	for _, thread := range w.threads {
		id, err := ids.assign(w.table.Thread(thread))
		if err != nil {
			return err
		}
		changed = changed || id != w.threadIDs[thread]
		final[w.threadIDs[thread]] = id
		w.threadIDs[thread] = id
	}
	if !changed {
		return nil
	}
	return w.file.Revise(func(r dmtrace.Record) dmtrace.Record {
		r.Thread = final[r.Thread]
		return r
	})
}

// Finish writes the file.
func (w *Writer) Finish(out io.Writer) error {
	const viewerLimit = 1 << 31
	if w.file.Size() >= viewerLimit {
		w.table.Warn("the file is over 2 GiB, which traceview and Android Studio cannot open; " +
			"keep fewer calls, by a longer --min-duration, a shorter window of --from and --to, or more -e")
	}
	key := dmtrace.Key{Options: w.options()}
	var withoutPID []dmtrace.Thread
	for _, thread := range w.threads {
		t := w.table.Thread(thread)
		id := w.threadIDs[thread]
		line := dmtrace.Thread{ID: int(id), Name: t.TitleAs(int64(id))}
		if t.PID == event.NoPID {
			withoutPID = append(withoutPID, line)
		} else {
			key.Threads = append(key.Threads, line)
		}
		hasFamily := t.Parent != 0 || t.Ending != ""
		if w.layout == dmtrace.Version3 && (t.PID != int64(id) || t.Process != t.PID || hasFamily) {
			pids := fmt.Sprintf("%d,%d", t.PID, t.Process)
			if hasFamily {
				pids += fmt.Sprintf(",%d,%s", t.Parent, strings.ReplaceAll(url.QueryEscape(t.Ending), "+", "%20"))
			}
			key.Options = append(key.Options, dmtrace.Option{Name: threadKey + strconv.Itoa(line.ID), Value: pids})
		}
	}
	// q2dm lists the kernel's thread first.
	key.Threads = append(withoutPID, key.Threads...)
	if w.layout == dmtrace.Version3 {
		key.Options = append(key.Options, w.stackOptions()...)
	}
	methods := make([]event.Method, len(w.methods))
	shown := w.table.Shown(w.methods)
	for i, id := range w.methods {
		methods[i] = *shown[id]
		key.Methods = append(key.Methods, methodLine(w.layout, w.methodIDs[id], &methods[i]))
	}
	key.Options = append(key.Options, originOptions(key.Methods, methods, w.layout == dmtrace.Version3)...)
	return w.file.Finish(out, key, w.table.Date)
}

func (w *Writer) options() (options []dmtrace.Option) {
	add := func(name, value string) { options = append(options, dmtrace.Option{Name: name, Value: value}) }
	clock := "dual"
	if w.isWallOnly() {
		clock = "wall"
	} else if w.layout == dmtrace.Version2 {
		clock = "thread-cpu"
	}
	if w.layout == dmtrace.Version2 {
		if hasOverflowed(w.table) {
			add(overflowKey, "true")
		}
		add("clock", clock)
		if w.table.Unit != event.Cycles {
			add(unitKey, string(w.table.Unit))
		}
	} else {
		add(overflowKey, strconv.FormatBool(hasOverflowed(w.table)))
		add("clock", clock)
		if w.table.Clocks == event.ThreadOnly {
			add(event.ClockKey, event.ThreadClock)
		}
		add("elapsed-time-usec", strconv.FormatUint(max(w.tick.count(w.table.End-w.wallOrigin), 1), 10))
		add(recordsKey, strconv.FormatUint(w.written, 10))
		add(unitKey, string(w.table.Unit))
		if w.wallOrigin != 0 {
			add(wallOriginKey(w.table.Unit), strconv.FormatUint(w.wallOrigin, 10))
		}
		if w.table.SideBySide {
			add(sideBySideKey, "true")
		}
		if w.table.LoadPercent > 0 {
			add(loadKey, strconv.FormatFloat(w.table.LoadPercent, 'f', -1, 64))
		}
	}
	if stated := w.tick.stated(w.table.Unit); !stated.isOne() {
		add(tickKey(w.table.Unit), stated.String())
	}
	return append(options, endingOptions(w.table)...)
}

// Keys of our own in the *version section.
const (
	unitKey       = "emutrace-unit"
	threadKey     = "emutrace-thread-"
	loadKey       = "emutrace-load"
	sideBySideKey = "emutrace-side-by-side"
)

// wallOriginKey differs for nanoseconds, which the first release would take for microseconds.
func wallOriginKey(unit event.Unit) string {
	if unit == event.Nanoseconds {
		return "emutrace-wall-origin-nsec"
	}
	return "emutrace-wall-origin"
}

func tickKey(unit event.Unit) string {
	if unit.IsTime() {
		return "usec-per-tick"
	}
	return "cycles-per-tick"
}
