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
}

// NewWriter returns a Writer.
func NewWriter(table *event.Table, scratch *os.File) *Writer {
	return &Writer{table: table, lanes: spool.NewLanes(scratch)}
}

func (w *Writer) Write(batch []event.Event) error {
	for _, e := range batch {
		w.written++
		if err := w.lanes.AppendNumbers(int(e.Thread), e.Wall, w.written, e.CPU, uint64(e.Method), uint64(e.Action)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) Close() error { return w.lanes.Flush() }

// cursor is a thread's next event.
type cursor struct {
	rest                             *bufio.Reader
	pid, name                        string
	wall, order, cpu, method, action uint64
	ran                              uint64 // the part of cpu that the log has shown
	depth                            int
	named                            bool
}

// owed returns the time that the log must still give the thread before that event.
func (c *cursor) owed() uint64 {
	if c.depth == 0 {
		return 0
	}
	return c.cpu - c.ran
}

func (c *cursor) advance() error {
	return spool.ReadNumbers(c.rest, &c.wall, &c.order, &c.cpu, &c.method, &c.action)
}

// queue is a heap that never grows.
type queue struct {
	heap.Interface
	cursors []*cursor
}

func (q *queue) Len() int      { return len(q.cursors) }
func (q *queue) Swap(i, j int) { q.cursors[i], q.cursors[j] = q.cursors[j], q.cursors[i] }
func (q *queue) Less(i, j int) bool {
	a, b := q.cursors[i], q.cursors[j]
	return a.wall < b.wall || a.wall == b.wall && a.order < b.order
}

// merger writes the rows. In a log, time belongs to the thread of the latest row,
// so further thread events hand it to whichever thread is owed some, or to none.
type merger struct {
	queue
	out           *bufio.Writer
	err           error
	now           uint64
	running, idle *cursor
}

func (w *Writer) newMerger(to io.Writer) (*merger, error) {
	threads := append(w.table.Threads(), event.Thread{PID: event.NoPID})
	pids := event.UniquePIDs(threads, 0, math.MaxInt64)
	m := &merger{out: bufio.NewWriterSize(to, 1<<16), idle: &cursor{pid: fmt.Sprint(pids[len(pids)-1]), name: "(idle)"}}
	for id := range w.lanes.Len() {
		events, size := w.lanes.Reader(id)
		if size == 0 {
			continue
		}
		c := &cursor{rest: bufio.NewReaderSize(events, int(min(size, 1<<13))), pid: fmt.Sprint(pids[id])}
		if t := threads[id]; t.Name != "" || t.PID != pids[id] {
			c.name = cell(t.TitleAs(pids[id]))
		}
		if err := c.advance(); err != nil {
			return nil, err
		}
		m.cursors = append(m.cursors, c)
	}
	heap.Init(&m.queue)
	return m, nil
}

// Finish writes the file.
func (w *Writer) Finish(to io.Writer) error {
	m, err := w.newMerger(to)
	if err != nil {
		return err
	}
	fmt.Fprintf(m.out, "%s,pid,event,name\n", strings.Replace(string(w.table.Unit), "cycles", "cycle", 1))
	var names []string
	var lost uint64
	for m.Len() > 0 && m.err == nil {
		c := m.cursors[0]
		if m.running != nil && w.table.Clocks != event.WallOnly {
			m.shareTimeUntil(c)
		}
		if m.now, lost = c.wall, lost+c.owed(); !c.named && c.name != "" {
			m.row(c, "thread", c.name)
		}
		name := event.At(&names, event.MethodID(c.method))
		if *name == "" {
			*name = cell(w.table.Method(event.MethodID(c.method)).QualifiedName())
		}
		m.row(c, event.Action(c.action).String(), *name)
		m.advance(c)
	}
	if lost > 0 {
		w.table.Warn(fmt.Sprintf("threads ran at once, which an event log cannot show; it keeps every call, but its threads' clocks lack %s %s", words.Number(lost), w.table.Unit))
	}
	return cmp.Or(m.err, m.out.Flush())
}

func (m *merger) row(c *cursor, action, name string) {
	line := strconv.AppendUint(m.out.AvailableBuffer(), m.now, 10)
	for _, field := range [...]string{c.pid, action, name} {
		line = append(append(line, ','), field...)
	}
	_, m.err = m.out.Write(append(line, '\n'))
	m.running, c.named = c, true
}

// shareTimeUntil spends the time up to the next event. Serving the earliest event
// first satisfies every thread, if one CPU could have.
func (m *merger) shareTimeUntil(next *cursor) {
	own := min(next.owed(), next.wall-m.now)
	if m.running == next {
		m.run(next, own)
		own = 0
	}
	for m.now < next.wall-own {
		neediest := m.idle
		for _, c := range m.cursors[1:] {
			if c.owed() > 0 && (neediest == m.idle || c.wall < neediest.wall) {
				neediest = c
			}
		}
		if neediest == m.idle && m.running.depth == 0 {
			m.now = next.wall - own // time outside any call counts for nothing
		} else {
			m.run(neediest, min(cmp.Or(neediest.owed(), math.MaxUint64), next.wall-own-m.now))
		}
	}
	m.run(next, own)
}

func (m *merger) run(c *cursor, time uint64) {
	if time > 0 && m.running != c {
		m.row(c, "thread", c.name)
	}
	m.now, c.ran = m.now+time, c.ran+time
}

func (m *merger) advance(c *cursor) {
	if c.ran, c.depth = c.cpu, c.depth+1; event.Action(c.action) != event.Enter {
		c.depth -= 2
	}
	if err := c.advance(); errors.Is(err, io.EOF) {
		m.Swap(0, m.Len()-1)
		m.cursors = m.cursors[:m.Len()-1]
	} else {
		m.err = cmp.Or(m.err, err)
	}
	heap.Fix(&m.queue, 0)
}

func cell(text string) string {
	if text = cmp.Or(words.Printable(text), "(unknown)"); strings.IndexByte(formulaStarts, text[0]) >= 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, `,"`) || text != strings.TrimSpace(text) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
