// Package eventlog writes a stream as a CSV log with one entry or exit on each line,
// in order of time. docs/inputs.md describes it.
package eventlog

import (
	"bufio"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
)

// Writer turns a stream into a CSV event log. A stream is in order only within
// each thread, so the threads are spooled apart and merged at the end.
type Writer struct {
	table   *event.Table
	lanes   *spool.Lanes
	written uint64
	used    event.Used

	megahertz float64
}

// NewWriter returns a Writer. If the clock rate is not 0, cycles and instructions are written as microseconds.
func NewWriter(table *event.Table, scratch *os.File, megahertz float64) *Writer {
	return &Writer{table: table, lanes: spool.NewLanes(scratch), megahertz: megahertz}
}

func (w *Writer) Write(batch []event.Event) error {
	for _, e := range batch {
		w.used.Add(e.Method)
		w.written++
		err := w.lanes.AppendNumbers(int(e.Thread), e.Wall, w.written, e.CPU, uint64(e.Method), uint64(e.Action))
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) Close() error { return w.lanes.Flush() }

// Finish writes the file.
func (w *Writer) Finish(to io.Writer) error {
	ranAtOnce, err := w.ranAtOnce()
	if err != nil {
		return err
	}
	m, err := w.newMerger(to)
	if err != nil {
		return err
	}
	m.hasThreadTime = ranAtOnce
	header := strings.Replace(string(m.scale.Unit), "cycles", "cycle", 1) + ",pid,event,name"
	switch {
	case ranAtOnce:
		fmt.Fprintf(m.out, "%s,thread_time\n# %s=%s\n", header, event.ClockKey, event.BothClocksName)
	case w.table.Clocks == event.WallOnly:
		fmt.Fprintf(m.out, "%s\n# %s=%s\n", header, event.ClockKey, event.WallClock)
	default:
		fmt.Fprintln(m.out, header)
	}
	for m.unfinished.Len() > 0 && m.err == nil {
		if err := m.writeEarliestEvent(); err != nil {
			return err
		}
	}
	for _, note := range ending.Notes(w.table.Outcome.Ending()) {
		fmt.Fprintln(m.out, "#", words.Printable(note.String()))
	}
	return m.out.Flush()
}

// ranAtOnce reports whether the threads' time is more than one CPU could have given them, by a run that writes nothing.
func (w *Writer) ranAtOnce() (bool, error) {
	if w.lanes.Len() < 2 || w.table.Clocks == event.WallOnly {
		return false, nil
	}
	m, err := w.newMerger(io.Discard)
	if err != nil {
		return false, err
	}
	m.isDry = true
	for m.unfinished.Len() > 0 && m.lost == 0 && err == nil {
		err = m.writeEarliestEvent()
	}
	return m.lost > 0, err
}

// cursor is a thread and its next event.
type cursor struct {
	rest      *bufio.Reader
	pid, name string // as cells

	wall, cpu      uint64
	order          uint64 // the event's place in the stream
	method, action uint64

	cpuWritten uint64 // the part of cpu that the log has shown
	depth      int
	hasRow     bool
}

// pendingTime returns how long the log must still show the thread running before
// its next event. Time outside any call need not be shown.
func (c *cursor) pendingTime() uint64 {
	if c.depth == 0 {
		return 0
	}
	return c.cpu - c.cpuWritten
}

func (c *cursor) read() error {
	return spool.ReadNumbers(c.rest, &c.wall, &c.order, &c.cpu, &c.method, &c.action)
}

// advance moves past an event that has been written. After the last it returns io.EOF.
func (c *cursor) advance() error {
	c.cpuWritten = c.cpu
	if event.Action(c.action) == event.Enter {
		c.depth++
	} else {
		c.depth--
	}
	return c.read()
}

// queue is a heap of threads, with the one whose next event is earliest first.
type queue []*cursor

func (q *queue) Len() int      { return len(*q) }
func (q *queue) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(c any)    { *q = append(*q, c.(*cursor)) }

func (q *queue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.wall < b.wall || a.wall == b.wall && a.order < b.order
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// merger writes the rows. A log has one clock, and its time belongs to the thread
// of the latest row. So between events, "thread" rows switch to the threads that
// have time pending, or to an idle thread if none has.
type merger struct {
	table *event.Table
	scale event.Scale // applies only as a row is written, so that threads are scheduled in exact ticks
	out   *bufio.Writer
	err   error    // from out
	names []string // as cells, by method
	shown []*event.Method

	unfinished    queue // the threads that have events left
	runnable      queue // those of them that have time pending
	running, idle *cursor
	now           uint64
	lost          uint64 // thread time that did not fit between the events

	hasThreadTime bool // each row gives it, so no thread needs to be scheduled
	isDry         bool // it writes no rows
}

func (w *Writer) newMerger(to io.Writer) (*merger, error) {
	threads := append(w.table.Threads(), event.Thread{PID: event.NoPID})
	pids := event.UniquePIDs(threads, 0, math.MaxInt64)
	m := &merger{
		table: w.table,
		scale: w.table.Unit.Microseconds(w.megahertz),
		shown: w.table.Shown(w.used.IDs),
		out:   bufio.NewWriterSize(to, 1<<16),
		idle:  &cursor{pid: fmt.Sprint(pids[len(pids)-1]), name: "(idle)"},
	}
	// All lanes are read at once, so their buffers share a budget.
	const allBuffers, largestBuffer = 16 << 20, 8 << 10
	bufferSize := min(allBuffers/int64(len(threads)), largestBuffer)
	for id := range w.lanes.Len() {
		events, size := w.lanes.Reader(id)
		if size == 0 {
			continue
		}
		c := &cursor{rest: bufio.NewReaderSize(events, int(min(size, bufferSize))), pid: fmt.Sprint(pids[id])}
		if t := threads[id]; t.Name != "" || t.PID != pids[id] {
			c.name = cell(t.TitleAs(pids[id]))
		}
		if err := c.read(); err != nil {
			return nil, err
		}
		heap.Push(&m.unfinished, c)
	}
	return m, nil
}

func (m *merger) writeEarliestEvent() error {
	c := m.unfinished[0]
	if c.pendingTime() > 0 {
		heap.Pop(&m.runnable) // both queues have the same order, so c is first in this one too
	}
	if m.running != nil && m.table.Clocks != event.WallOnly && !m.hasThreadTime {
		m.scheduleUntil(c)
	}
	m.now = c.wall
	m.lost += c.pendingTime()
	if !c.hasRow && c.name != "" {
		m.writeRow(c, "thread", c.name)
	}
	m.writeRow(c, event.Action(c.action).String(), m.methodName(event.MethodID(c.method)))

	err := c.advance()
	if errors.Is(err, io.EOF) {
		heap.Pop(&m.unfinished)
		return nil
	}
	if err != nil {
		return err
	}
	heap.Fix(&m.unfinished, 0)
	if c.pendingTime() > 0 {
		heap.Push(&m.runnable, c)
	}
	return nil
}

// scheduleUntil shares out the time up to the next event, earliest deadline first.
// That fits in the time of every thread, if one CPU could have run them all.
func (m *merger) scheduleUntil(next *cursor) {
	reserved := min(next.pendingTime(), next.wall-m.now)
	if m.running == next {
		// Running it first, not last, saves a switch.
		m.run(next, reserved)
		reserved = 0
	}
	end := next.wall - reserved
	for m.now < end && m.runnable.Len() > 0 {
		c := m.runnable[0]
		m.run(c, min(c.pendingTime(), end-m.now))
		if c.pendingTime() == 0 {
			heap.Pop(&m.runnable)
		}
	}
	// The rest is idle time. A thread with no open call is not charged for it, and
	// so can stay the running one.
	if m.running.depth > 0 {
		m.run(m.idle, end-m.now)
	}
	m.now = end
	m.run(next, reserved)
}

func (m *merger) run(c *cursor, time uint64) {
	if time > 0 && m.running != c {
		m.writeRow(c, "thread", c.name)
	}
	m.now += time
	c.cpuWritten += time
}

func (m *merger) writeRow(c *cursor, action, name string) {
	m.running = c
	c.hasRow = true
	if m.isDry {
		return
	}
	line := strconv.AppendUint(m.out.AvailableBuffer(), m.scale.Ticks(m.now), 10)
	for _, field := range [...]string{c.pid, action, name} {
		line = append(append(line, ','), field...)
	}
	if m.hasThreadTime {
		line = strconv.AppendUint(append(line, ','), m.scale.Ticks(c.cpu), 10)
	}
	_, m.err = m.out.Write(append(line, '\n'))
}

func (m *merger) methodName(id event.MethodID) string {
	name := event.At(&m.names, id)
	if *name == "" {
		*name = cell(m.shown[id].QualifiedName())
	}
	return *name
}

// formulaStarts make a spreadsheet run a cell. An apostrophe before them keeps it text.
const formulaStarts = "=+-@'"

// cell quotes text for CSV, and keeps a spreadsheet from taking it for a formula.
func cell(text string) string {
	text = cmp.Or(words.Printable(text), "(unknown)")
	if strings.IndexByte(formulaStarts, text[0]) >= 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, `,"`) || text != strings.TrimSpace(text) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
