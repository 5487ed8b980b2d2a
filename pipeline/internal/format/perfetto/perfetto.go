// Package perfetto writes Perfetto traces: a track of slices for each thread, on
// the wall clock, with thread time as a counter.
package perfetto

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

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

// endingTrack follows those of all threads.
const endingTrack = 3*event.MaxThreads + 1

// Writer turns a stream into a Perfetto trace. Events wait on a tape, as the threads' names, which come first,
// are known last. A tape is far smaller than the packets.
type Writer struct {
	table     *event.Table
	tape      event.Tape
	megahertz float64
	slices    sliceEncoder
	used      []event.MethodID
	depths    []int // by thread
}

// NewWriter returns a Writer. With no clock rate, a cycle is shown as a nanosecond.
func NewWriter(table *event.Table, spool *os.File, megahertz float64) *Writer {
	tape := event.Tape{NewFile: func() (*os.File, error) { return spool, nil }}
	return &Writer{table: table, tape: tape, megahertz: megahertz}
}

func (w *Writer) hasThreadTime() bool { return w.table.Clocks != event.WallOnly }

func (w *Writer) Write(batch []event.Event) error {
	rate := w.table.Unit.Nanoseconds(w.megahertz)
	batch = w.withinDepth(batch)
	for i := range batch {
		e := &batch[i]
		if rate.Cycles != rate.Per { // spares the hot loop two calls
			e.Wall, e.CPU = rate.Ticks(e.Wall), rate.Ticks(e.CPU)
		}
		if e.Wall|e.CPU > math.MaxInt64 {
			return errTooLate
		}
		if !w.slices.hasThread(e.Thread) {
			w.slices.addThread(e.Thread)
		}
		if !w.slices.hasMethod(e.Method) && e.Action == event.Enter {
			w.slices.addMethod(e.Method, len(w.used), w.table.Method(e.Method).Kind)
			w.used = append(w.used, e.Method)
		}
	}
	return w.tape.Write(batch)
}

// MaxDepth is how many frames of a stack Perfetto takes.
const MaxDepth = 512

// withinDepth leaves out the deeper calls. Perfetto would drop their beginnings, and let their ends close outer calls.
func (w *Writer) withinDepth(batch []event.Event) []event.Event {
	kept := batch[:0]
	for _, e := range batch {
		depth := event.At(&w.depths, e.Thread)
		if e.Action != event.Enter {
			*depth--
		}
		if *depth < MaxDepth {
			kept = append(kept, e)
		}
		if e.Action == event.Enter {
			*depth++
		}
	}
	return kept
}

func (w *Writer) Close() error { return nil }

// writeSlices encodes the tape on another goroutine while this one writes.
func (w *Writer) writeSlices(out io.Writer) (size int64, err error) {
	const buffers, leastWrite = 4, 256 << 10
	w.slices.hasThreadTime = w.hasThreadTime()
	full, free := make(chan []byte, buffers), make(chan []byte, buffers)
	for range buffers - 1 {
		free <- nil
	}
	var playErr error
	go func() {
		defer close(full)
		var packets []byte
		playErr = w.tape.Play(func(batch []event.Event) error {
			packets = w.slices.appendPackets(packets, batch)
			if len(packets) < leastWrite {
				return nil
			}
			full <- packets
			var isWanted bool
			packets, isWanted = <-free
			if !isWanted {
				return io.ErrClosedPipe
			}
			return nil
		})
		full <- packets
	}()
	for packets := range full {
		if err != nil {
			continue
		}
		_, err = out.Write(packets)
		size += int64(len(packets))
		if err == nil {
			free <- packets[:0]
		} else {
			close(free)
		}
	}
	return size, cmp.Or(err, playErr)
}

// Finish writes the file.
func (w *Writer) Finish(out io.Writer) error {
	if _, err := out.Write(slices.Concat(w.names(), w.tracks(), w.ending())); err != nil {
		return err
	}
	size, err := w.writeSlices(out)
	if size > pageLimit {
		w.table.Warn(fmt.Sprintf("the file holds %d MiB, which may be too large for Perfetto's web page; "+
			"keep fewer calls, by a longer --min-duration or a shorter window of --from and --to", size>>20))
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
	shown := w.table.Shown(w.used)
	for index, id := range w.used {
		interned = interned.Nest(internedNames, entry(index, shown[id].FullName()))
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
	for i, leader := range event.Leaders(threads) {
		id := event.ThreadID(i)
		if !w.slices.hasThread(id) {
			continue
		}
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

// ending returns the packets of a track with a mark for each thing to be said of the run's end, if there is any.
func (w *Writer) ending() (packets message) {
	sentences := w.table.Outcome.Ending().Sentences()
	if len(sentences) == 0 {
		return nil
	}
	packet := func() message { return message{}.Number(packetSequenceID, sequence) }
	track := message{}.Number(trackUUID, endingTrack).Text(trackName, "Note: "+sentences[0])
	packets = packets.Nest(tracePacket, packet().Nest(packetTrackDescriptor, track))
	rate := w.table.Unit.Nanoseconds(w.megahertz)
	end := min(rate.Ticks(w.table.End), math.MaxInt64)
	for _, sentence := range sentences {
		mark := message{}.Number(eventTrackUUID, endingTrack).Number(eventType, instant).Text(eventName, sentence)
		packets = packets.Nest(tracePacket, packet().Number(packetTimestamp, end).Nest(packetTrackEvent, mark))
	}
	return packets
}
