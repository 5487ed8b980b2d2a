// Package eventlog writes a stream as a CSV log with one entry or exit on each line,
// in order of time. docs/formats.md describes it.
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
}

// NewWriter returns a Writer.
func NewWriter(table *event.Table, scratch *os.File) *Writer {
	return &Writer{table: table, lanes: spool.NewLanes(scratch)}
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
	m, err := w.newMerger(to)
	if err != nil {
		return err
	}
	fmt.Fprintf(m.out, "%s,pid,event,name\n", strings.Replace(string(w.table.Unit), "cycles", "cycle", 1))
	if w.table.Clocks == event.WallOnly {
		fmt.Fprintf(m.out, "# %s=%s\n", event.ClockKey, event.WallClock)
	}
	for m.unfinished.Len() > 0 && m.err == nil {
		if err := m.writeEarliestEvent(); err != nil {
			return err
		}
	}
	if reason := w.table.Partial(); reason != "" {
		fmt.Fprintf(m.out, "# %s%s\n", event.PartialMark, words.Printable(reason))
	}
	if m.lost > 0 {
		w.table.Warn(fmt.Sprintf("threads ran at once, which an event log cannot show; "+
			"it keeps every call, but its threads' clocks lack %s %s", words.Number(m.lost), w.table.Unit))
	}
	return m.out.Flush()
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
	out   *bufio.Writer
	err   error    // from out
	names []string // as cells, by method
	shown []*event.Method

	unfinished    queue // the threads that have events left
	runnable      queue // those of them that have time pending
	running, idle *cursor
	now           uint64
	lost          uint64 // thread time that did not fit between the events
}

func (w *Writer) newMerger(to io.Writer) (*merger, error) {
	threads := append(w.table.Threads(), event.Thread{PID: event.NoPID})
	pids := event.UniquePIDs(threads, 0, math.MaxInt64)
	m := &merger{
		table: w.table,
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
	if m.running != nil && m.table.Clocks != event.WallOnly {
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
	line := strconv.AppendUint(m.out.AvailableBuffer(), m.now, 10)
	for _, field := range [...]string{c.pid, action, name} {
		line = append(append(line, ','), field...)
	}
	_, m.err = m.out.Write(append(line, '\n'))
	m.running = c
	c.hasRow = true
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
