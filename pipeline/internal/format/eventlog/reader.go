package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize"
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
	out    *event.Balancer
	first  *columns    // of the first event
	commas bool        // a comma in a number parts thousands
	base   int         // of addresses without 0x, once that is known
	survey *baseSurvey // if not nil, it takes the addresses, and they are not named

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
}

func (l log) newReader(table *event.Table) *reader {
	table.Unit = event.Cycles
	return &reader{
		log: l, table: table, out: event.NewBalancer(table, event.Discard{}),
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
	for _, e := range lines {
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
			if err := r.out.Begin(e, r.early.Of(e.Thread)); err != nil {
				return err
			}
		}
		if err := r.out.Add(&e); err != nil {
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
	if len(line) == 0 || isComment(line) {
		r.readComment(split, line)
		return nil
	}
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
	if err == nil {
		return r.readEvent(wall, c, &cells)
	}
	isBlank := !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 })
	if repeatsHeader := plain(cells[timeRole]) == title; isBlank || repeatsHeader {
		return nil
	}
	return err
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

func (r *reader) readEvent(wall uint64, c *columns, cells *row) error {
	action, err := r.actionCache.get(cells[eventRole], parseAction)
	if err != nil {
		return err
	}
	if r.first == nil {
		r.first = c
		r.now = wall
		r.table.Start = wall
		r.table.Unit = c.unit()
	}
	if title, first := c.titles[timeRole], r.first.titles[timeRole]; title != first {
		return fmt.Errorf("its time is called %q, and that of the first event %q", title, first)
	}
	r.threadKey = append(append(append(r.threadKey[:0], cells[pidRole]...), 0), cells[tidRole]...)
	thread, err := r.threadCache.get(r.threadKey, func([]byte) (event.ThreadID, error) { return r.thread(cells) })
	if err != nil {
		return err
	}
	e := event.Event{Wall: wall, CPU: wall, Thread: thread, Action: action}
	if r.hasThreadTime {
		e.CPU, err = wholeNumber(cells[threadTimeRole], "thread_time", false)
		if err != nil {
			return err
		}
	}
	if action != nameThread {
		e.Method, err = r.method(thread, action, cells)
	} else if len(cells[nameRole]) > 0 {
		r.table.RenameThread(thread, unguarded(cells[nameRole]))
	}
	if err != nil {
		return err
	}
	if err := r.advance(wall, thread, false); err != nil {
		return err
	}
	if action != nameThread {
		r.early.Add(thread, e.Method, action)
		if err := r.out.Add(&e); err != nil {
			return err
		}
	}
	if r.lines == nil {
		return nil
	}
	*r.lines.Add() = e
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

func (r *reader) thread(cells *row) (event.ThreadID, error) {
	key, err := r.parseThread(cells)
	if id, known := r.threadIDs[key]; known || err != nil {
		return id, err
	}
	id, err := r.table.AddThread(key)
	if err != nil {
		return 0, err
	}
	// Filters add threads to the table too, so the log's own need not be numbered from 0.
	if len(r.threadIDs) == 0 {
		r.running = id
		r.firstThread = id
	}
	r.threadIDs[key] = id
	r.clocks = append(r.clocks, make([]uint64, int(id)+1-len(r.clocks))...)
	return id, nil
}

// parseThread takes the pid for the process if there is a tid as well. A column
// that is not titled as an id may hold names.
func (r *reader) parseThread(cells *row) (event.Thread, error) {
	t := event.Thread{PID: 1, Process: 1}
	for _, role := range []role{pidRole, tidRole} {
		title, cell := r.first.titles[role], cells[role]
		number, err := wholeNumber(cell, title, r.commas)
		switch {
		case title == "" && len(cell) == 0:
		case title == "":
			return t, fmt.Errorf("it has a %s, and the first event has none", role)
		case err != nil && !strings.HasSuffix(title, "id") && len(cell) > 0:
			t.PID, t.Name = event.NoPID, string(cell)
		case err != nil:
			return t, err
		case number > math.MaxInt64:
			return t, fmt.Errorf("the %s %d is over 2^63", title, number)
		case role == pidRole || r.first.at[pidRole] < 0:
			t.PID, t.Process = int64(number), int64(number)
		default:
			t.PID = int64(number)
		}
	}
	return t, nil
}

func (r *reader) method(thread event.ThreadID, action event.Action, cells *row) (event.MethodID, error) {
	name, address := cells[nameRole], cells[addressRole]
	if id, known := r.byName[string(name)]; known {
		r.hasNames = true
		return id, nil
	}
	switch {
	case len(name) > 0 && string(name) != "-":
		m := symbolize.MethodNamed(unguarded(name))
		if r.improve != nil {
			r.improve(&m)
		}
		id, err := r.table.AddMethod(m)
		r.byName[string(name)] = id
		r.hasNames = true
		return id, err
	case len(address) > 0 && string(address) != "-":
		id, err := r.addressCache.get(address, r.methodAt)
		if err != nil || action == event.Enter || r.out.IsOpen(thread, id) {
			return id, err
		}
		// An exit gives the place of its return, which only symbols can tie to an entry.
		if !r.hasNames && !r.table.Method(id).Unnamed {
			return id, nil
		}
	case action == event.Enter:
		return 0, errors.New("an entry needs a name or an address")
	}
	return event.Innermost, nil
}
