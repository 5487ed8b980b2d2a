// Package perfetto writes Perfetto traces: a track of slices for each thread, on
// the wall clock, with thread time as a counter.
package perfetto

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

const sequence = 1

// pageLimit is a size from which a browser's tab, with about 2 GiB, may not hold the tables made of a file.
const pageLimit = 512 << 20

// errTooLate wraps a limit without printing it, as 2^63 reads better than its digits.
var errTooLate = fmt.Errorf("%s; the limit is 2^63 nanoseconds; %s%.0w", tooLate, tooLateWayOut,
	diag.OverLimit(tooLate, math.MaxInt64, "nanoseconds", tooLateWayOut))

const (
	tooLate       = "a time is too late for Perfetto"
	tooLateWayOut = "give a higher --cpu-mhz, or use another format"
)

// Each thread has three track ids: for its slices, its clock, and its process if
// it is the first of that.
func sliceTrack(id event.ThreadID) uint64   { return 3*uint64(id) + 1 }
func clockTrack(id event.ThreadID) uint64   { return 3*uint64(id) + 2 }
func processTrack(id event.ThreadID) uint64 { return 3*uint64(id) + 3 }

// Writer turns a stream into a Perfetto trace. Slices go to a spool, as the
// threads' names, which come first, are known last.
type Writer struct {
	table      *event.Table
	spool      *os.File
	megahertz  float64
	threadUsed []bool
	categories []uint64 // by method; 0 if it is not used
	used       []event.MethodID

	packets, packet, event message
}

// NewWriter returns a Writer. With no clock rate, a cycle is shown as a nanosecond.
func NewWriter(table *event.Table, spool *os.File, megahertz float64) *Writer {
	return &Writer{table: table, spool: spool, megahertz: megahertz}
}

func (w *Writer) hasThreadTime() bool { return w.table.Clocks != event.WallOnly }

func (w *Writer) Write(batch []event.Event) error {
	rate, _ := w.table.Nanoseconds(w.megahertz)
	w.packets = w.packets[:0]
	for _, e := range batch {
		wall, cpu := rate.Ticks(e.Wall), rate.Ticks(e.CPU)
		if max(wall, cpu) > math.MaxInt64 {
			return errTooLate
		}
		*event.At(&w.threadUsed, e.Thread) = true
		w.event = w.event[:0].Number(eventTrackUUID, sliceTrack(e.Thread))
		if e.Action == event.Enter {
			w.event = w.event.Number(eventType, sliceBegin).Number(eventNameIID, uint64(e.Method)+1).
				Number(eventCategoryIIDs, w.category(e.Method))
		} else {
			w.event = w.event.Number(eventType, sliceEnd)
		}
		if w.hasThreadTime() {
			w.event = w.event.Number(eventCounterUUIDs, clockTrack(e.Thread)).Number(eventCounterValues, cpu)
		}
		w.packet = w.packet[:0].Number(packetTimestamp, wall).Number(packetSequenceID, sequence).
			Number(packetSequenceFlags, needsState).Nest(packetTrackEvent, w.event)
		w.packets = w.packets.Nest(tracePacket, w.packet)
	}
	_, err := w.spool.Write(w.packets)
	return err
}

func (w *Writer) category(id event.MethodID) uint64 {
	category := event.At(&w.categories, id)
	if *category == 0 {
		*category = uint64(w.table.Method(id).Kind) + 1
		w.used = append(w.used, id)
	}
	return *category
}

func (w *Writer) Close() error { return nil }

// Finish writes the file.
func (w *Writer) Finish(out io.Writer) error {
	if _, err := out.Write(append(w.names(), w.tracks()...)); err != nil {
		return err
	}
	if _, err := w.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	size, err := io.Copy(out, w.spool)
	if size > pageLimit {
		w.table.Warn(fmt.Sprintf("the file holds %d MiB, which may be too large for Perfetto's web page; "+
			"drop brief calls with --min-duration, or narrow it with --from and --to", size>>20))
	}
	return err
}

// names returns the packet that defines the categories and the methods' names.
func (w *Writer) names() message {
	entry := func(id int, name string) message {
		return message{}.Number(entryIID, uint64(id)+1).Text(entryName, name)
	}
	var interned message
	for _, kind := range []event.Kind{event.Java, event.Native, event.Kernel} {
		interned = interned.Nest(internedCategories, entry(int(kind), kind.String()))
	}
	for id, m := range w.table.Shown(w.used) {
		if m != nil {
			interned = interned.Nest(internedNames, entry(id, m.FullName()))
		}
	}
	packet := message{}.Number(packetSequenceID, sequence).Number(packetSequenceFlags, stateCleared)
	return message{}.Nest(tracePacket, packet.Nest(packetInternedData, interned))
}

// tracks returns the packets that describe the threads and their processes.
func (w *Writer) tracks() (packets message) {
	describe := func(track message) {
		packet := message{}.Number(packetSequenceID, sequence).Nest(packetTrackDescriptor, track)
		packets = packets.Nest(tracePacket, packet)
	}
	threads := w.table.Threads()
	described := map[event.ThreadID]bool{}
	for i, leader := range event.Leaders(threads)[:len(w.threadUsed)] {
		if !w.threadUsed[i] {
			continue
		}
		id := event.ThreadID(i)
		t := threads[id]
		track := message{}.Number(trackUUID, sliceTrack(id))
		if min(t.PID, t.Process) < 1 || max(t.PID, t.Process) > math.MaxInt32 {
			// Perfetto hides pid 0 as the idle thread, so such threads get a plain track.
			describe(track.Text(trackName, t.Caption()))
		} else {
			if !described[leader] {
				described[leader] = true
				name := cmp.Or(threads[leader].Name, t.Name)
				process := message{}.Number(processPID, uint64(t.Process)).Text(processName, name)
				describe(message{}.Number(trackUUID, processTrack(leader)).Nest(trackProcess, process))
			}
			ids := message{}.Number(threadPID, uint64(t.Process)).Number(threadTID, uint64(t.PID))
			describe(track.Number(trackParent, processTrack(leader)).Nest(trackThread, ids.Text(threadName, t.Title())))
		}
		if w.hasThreadTime() {
			clock := message{}.Number(trackUUID, clockTrack(id)).Number(trackParent, sliceTrack(id))
			describe(clock.Nest(trackCounter, message{}.Number(counterType, threadTime)))
		}
	}
	return packets
}
