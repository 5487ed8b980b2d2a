package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// log is an event log, and where its names come from.
type log struct {
	open      func() (io.ReadCloser, error)
	ctxErr    func() error // may be nil; ends the second pass
	newSpool  func() (*os.File, error)
	atAddress func(uint64) event.Method
	improve   func(*event.Method) // may be nil
	forgive   func(error) error   // may be nil; returns nil to keep what came before some damage
}

// reader reads a log.
type reader struct {
	log
	table  *event.Table
	out    *event.Balancer // of the second pass
	first  *columns        // of the first event
	commas bool            // a comma in a number parts thousands
	base   int             // of addresses without 0x, once that is known
	survey *baseSurvey     // if not nil, it takes the addresses, and they are not named

	lines         *event.Emitter // if not nil, it takes what each line says, for the second pass
	early         event.EarlyCalls
	begun         []bool // by thread
	hasThreadTime bool   // a comment has said that a column gives it, in the log's unit
	hasNames      bool   // a line so far has named its method

	clocks               []uint64 // by thread
	running, firstThread event.ThreadID
	now                  uint64

	threadIDs    map[event.Thread]event.ThreadID
	byName       map[string]event.MethodID
	byOffset     map[uint64]event.MethodID
	actionCache  cache[event.Action]
	threadCache  cache[event.ThreadID]
	threadKey    []byte // a line's pid and tid, end to end
	addressCache cache[event.MethodID]
	known        knownRows
}

func (l log) newReader(table *event.Table) *reader {
	table.Unit = event.Cycles
	return &reader{
		log: l, table: table, known: newKnownRows(),
		threadIDs: map[event.Thread]event.ThreadID{},
		byName:    map[string]event.MethodID{}, byOffset: map[uint64]event.MethodID{},
	}
}

// readTwice writes the log's calls to sink, and closes it. The first pass parses the log onto a tape, fills the
// table, and finds the calls that have only an exit and each thread's last name. The second plays the tape.
func (r *reader) readTwice(sink event.Sink) error {
	var spool *os.File
	defer func() { _ = spool.Close() }() // it may be nil
	tape := event.Tape{NewFile: func() (_ *os.File, err error) {
		spool, err = r.newSpool()
		return spool, err
	}}
	r.lines = event.NewEmitter(&tape)
	if err := r.openAndRead(); err != nil {
		return err
	}
	if err := r.lines.Close(); err != nil {
		return err
	}
	r.out = event.NewBalancer(r.table, sink)
	r.now = r.table.Start
	r.running = r.firstThread
	clear(r.clocks)
	if err := tape.Play(r.replay); err != nil {
		return err
	}
	if open := r.out.OpenCalls(); len(open) > 0 {
		r.table.EndedIn(open)
		r.table.Outcome.Qualify(ending.OpenCalls, fmt.Sprintf("the log ends with %s still open, so it may be cut short; "+
			"a call with no exit ends with the log", words.Count(len(open), "call")))
	}
	return r.out.Close(r.now)
}

// replay is the second pass over some lines.
func (r *reader) replay(lines []event.Event) error {
	if r.ctxErr != nil && r.ctxErr() != nil {
		return r.ctxErr()
	}
	for i := range lines {
		e := &lines[i]
		isSwitch := (e.Action == nameThread || e.Thread != r.running) && !r.hasThreadTime
		if err := r.advance(e.Wall, e.Thread, isSwitch); err != nil {
			return err
		}
		if e.Action == nameThread {
			continue
		}
		if !r.hasThreadTime {
			e.CPU = r.clocks[e.Thread]
		}
		if begun := event.At(&r.begun, e.Thread); !*begun {
			*begun = true
			if err := r.out.Begin(*e, r.early.Of(e.Thread)); err != nil {
				return err
			}
		}
		if err := r.out.Add(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) openAndRead() error {
	in, err := r.open()
	if err != nil {
		return err
	}
	defer in.Close()
	return r.read(in)
}

// read is the first pass.
func (r *reader) read(content io.Reader) error {
	in := newLines(content)
	split, line, err := findHeader(in)
	// Spreadsheets save with semicolons where a comma begins a fraction.
	t, isTable := split.(*table)
	r.commas = !isTable || t.delimiter != ';'
	for err == nil {
		err = r.readLine(split, line, in)
		if err == nil {
			line, err = in.Next()
		}
	}
	if r.lines != nil && r.lines.Err() != nil {
		return r.lines.Err()
	}
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
		return r.salvage(in.locate(err))
	}
	return nil
}

// salvage returns nil if the events before a fault are to be kept.
func (r *reader) salvage(err error) error {
	if r.first == nil || isLimit(err) || errors.Is(err, errNoBase) {
		return err
	}
	if r.forgive == nil {
		return diag.Damaged(err)
	}
	return r.forgive(diag.Damaged(err))
}

func (r *reader) readLine(split splitter, line []byte, in *lines) error {
	line = bytes.TrimLeft(line, " ")
	var e event.Event
	if r.knownRow(line, &e) {
		return r.add(&e)
	}
	if len(line) == 0 || isComment(line) {
		r.readComment(split, line)
		return nil
	}
	number := in.Number()
	c, fields, err := split.read(line, in)
	if err != nil || c == nil {
		return err
	}
	var cells row
	for role, at := range c.at {
		if at >= 0 && at < len(fields) {
			cells[role] = fields[at]
		}
	}
	title := c.titles[timeRole]
	wall, err := wholeNumber(cells[timeRole], title, r.commas && strings.HasPrefix(title, "c"))
	if err != nil {
		isBlank := !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 })
		if repeatsHeader := plain(cells[timeRole]) == title; isBlank || repeatsHeader {
			return nil
		}
		return err
	}
	e, err = r.parseEvent(wall, c, &cells)
	if err != nil {
		return err
	}
	if t, isTable := split.(*table); isTable && in.Number() == number {
		r.learnRow(t, line, &cells, &e)
	}
	return r.add(&e)
}

// readComment restores a note of how the run ended, and warns of a comment that could as well be a row.
func (r *reader) readComment(split splitter, line []byte) {
	if note, isNote := ending.ParseNote(commentText(line)); isNote {
		r.table.Outcome.Restore(note)
	}
	if r.first == nil && bytes.Contains(line, []byte(event.ClockKey+"="+event.WallClock)) {
		r.table.Clocks = event.WallOnly
	}
	if r.first == nil && bytes.Contains(line, []byte(event.ClockKey+"="+event.BothClocksName)) {
		r.hasThreadTime = true
		r.table.SideBySide = true
	}
	t, isTable := split.(*table)
	if !isTable || t.at[nameRole] != 0 || t.split(line) != nil || len(t.fields) != t.width {
		return
	}
	if _, err := parseAction(t.fields[t.at[eventRole]]); err == nil {
		r.table.Warn(`lines that start with "#" or "//" were taken for comments, though some look like events; ` +
			"if they are, move the name column")
	}
}

func (r *reader) parseEvent(wall uint64, c *columns, cells *row) (e event.Event, err error) {
	action, err := r.actionCache.get(cells[eventRole], parseAction)
	if err != nil {
		return e, err
	}
	if r.first == nil {
		r.first = c
		r.now = wall
		r.table.Start = wall
		r.table.Unit = c.unit()
	}
	if title, first := c.titles[timeRole], r.first.titles[timeRole]; title != first {
		return e, fmt.Errorf("its time is called %q, and that of the first event %q", title, first)
	}
	r.threadKey = append(append(append(r.threadKey[:0], cells[pidRole]...), 0), cells[tidRole]...)
	thread, err := r.threadCache.get(r.threadKey, func([]byte) (event.ThreadID, error) { return r.thread(cells) })
	if err != nil {
		return e, err
	}
	e = event.Event{Wall: wall, CPU: wall, Thread: thread, Action: action}
	if r.hasThreadTime {
		e.CPU, err = wholeNumber(cells[threadTimeRole], "thread_time", false)
		if err != nil {
			return e, err
		}
	}
	if action != nameThread {
		e.Method, err = r.method(thread, action, cells)
	} else if len(cells[nameRole]) > 0 {
		r.table.RenameThread(thread, unguarded(cells[nameRole]))
	}
	return e, err
}

// add takes a line's event in the first pass.
func (r *reader) add(e *event.Event) error {
	if err := r.advance(e.Wall, e.Thread, false); err != nil {
		return err
	}
	if e.Action != nameThread {
		r.early.Add(e.Thread, e.Method, e.Action)
	}
	if r.early.Depth(e.Thread) > event.MaxDepth {
		return event.ErrTooDeep
	}
	if r.lines == nil {
		return nil
	}
	*r.lines.Add() = *e
	return r.lines.Err()
}

// advance charges the time up to wall to the running thread, and then runs the next.
func (r *reader) advance(wall uint64, next event.ThreadID, isSwitch bool) error {
	if wall < r.now {
		return fmt.Errorf("time goes back from %d to %d; sort the log by %s", r.now, wall, r.first.titles[timeRole])
	}
	r.clocks[r.running] += wall - r.now
	if r.table.Clocks == event.WallOnly {
		r.clocks[next] = wall - r.table.Start
	}
	if isSwitch {
		r.out.Switch(r.running, wall, r.clocks[r.running])
		r.out.Switch(next, wall, r.clocks[next])
	}
	r.now = wall
	r.running = next
	return nil
}
