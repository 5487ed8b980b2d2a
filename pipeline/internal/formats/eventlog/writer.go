package eventlog

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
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
	encoded []byte
}

// NewWriter returns a Writer.
func NewWriter(table *event.Table, scratch *os.File) *Writer {
	return &Writer{table: table, lanes: spool.NewLanes(scratch)}
}

func (w *Writer) Write(batch []event.Event) error {
	for _, e := range batch {
		w.encoded, w.written = w.encoded[:0], w.written+1
		for _, n := range [...]uint64{e.Wall, w.written, e.CPU, uint64(e.Method), uint64(e.Action)} {
			w.encoded = binary.AppendUvarint(w.encoded, n)
		}
		if err := w.lanes.Append(int(e.Thread), w.encoded); err != nil {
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
	// ran is the thread's clock as a reader of the log has it.
	ran   uint64
	named bool
}

func (c *cursor) advance() (err error) {
	for _, n := range [...]*uint64{&c.wall, &c.order, &c.cpu, &c.method, &c.action} {
		if *n, err = binary.ReadUvarint(c.rest); err != nil {
			break
		}
	}
	return err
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

func (w *Writer) open() (*queue, error) {
	q, threads := &queue{}, w.table.Threads()
	pids := event.UniquePIDs(threads, 0, math.MaxInt64)
	for id := range w.lanes.Len() {
		events, size := w.lanes.Reader(id)
		if size == 0 {
			continue
		}
		c := &cursor{rest: bufio.NewReaderSize(events, int(min(size, 1<<13))), pid: strconv.FormatInt(pids[id], 10)}
		if t := threads[id]; t.Name != "" || t.PID != pids[id] {
			c.name = cell(t.TitleAs(pids[id]))
		}
		if err := c.advance(); err != nil {
			return nil, err
		}
		c.ran, q.cursors = c.cpu, append(q.cursors, c)
	}
	heap.Init(q)
	return q, nil
}

// Finish writes the file. A thread event names each thread as it first runs, and
// marks where one has resumed some time before its next entry or exit.
func (w *Writer) Finish(to io.Writer) error {
	q, err := w.open()
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(to, 1<<16)
	fmt.Fprintf(out, "%s,pid,event,name\n", strings.Replace(string(w.table.Unit), "cycles", "cycle", 1))
	row := func(wall uint64, pid, action, name string) {
		line := append(append(strconv.AppendUint(out.AvailableBuffer(), wall, 10), ','), pid...)
		_, err = out.Write(append(append(append(append(append(line, ','), action...), ','), name...), '\n'))
	}
	var names []string
	var running *cursor
	for now := uint64(0); q.Len() > 0 && err == nil; {
		c := q.cursors[0]
		if c != running {
			resumed := c.wall
			if c.cpu > c.ran && w.table.Clocks != event.WallOnly {
				resumed -= min(c.cpu-c.ran, c.wall-now)
			}
			if resumed < c.wall || !c.named && c.name != "" {
				row(resumed, c.pid, "thread", c.name)
			}
			if running != nil {
				running.ran += resumed - now
			}
			running, now, c.named = c, resumed, true
		}
		name := event.At(&names, event.MethodID(c.method))
		if *name == "" {
			*name = cell(w.table.Method(event.MethodID(c.method)).QualifiedName())
		}
		row(c.wall, c.pid, event.Action(c.action).String(), *name)
		c.ran, now = c.ran+c.wall-now, c.wall
		if readErr := c.advance(); errors.Is(readErr, io.EOF) {
			q.Swap(0, q.Len()-1)
			q.cursors = q.cursors[:q.Len()-1]
		} else {
			err = cmp.Or(err, readErr)
		}
		heap.Fix(q, 0)
	}
	return cmp.Or(err, out.Flush())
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
