// Package eventlog reads and writes logs with one entry or exit on each line, as
// CSV, TSV, blank-separated text or JSON Lines. docs/formats.md describes them.
package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Bounds on the caches of spellings.
const (
	remembered     = 1 << 20
	maxRepeatBytes = 1 << 21
)

// Source is an event log, and where its names come from.
type Source struct {
	In io.Reader
	// Reopen gives the log from its start again. It is called at most once, and only
	// for an address that could be hex or decimal.
	Reopen    func() (io.ReadCloser, error)
	AtAddress func(uint64) event.Method
	Improve   func(*event.Method)
	// Forgive is given the fault that ends the reading, and returns nil to keep what came before.
	Forgive func(error) error
	// Threads, if not nil, are those of an earlier reading, with their last names.
	Threads []event.Thread

	survey *baseSurvey // if not nil, it takes the addresses, and they are not named
}

type reader struct {
	Source
	table   *event.Table
	out     *event.Balancer
	columns *columns // of the first event
	commas  bool     // a comma in a time parts thousands

	threadIDs map[string]event.ThreadID
	byNumber  map[[2]int64]event.ThreadID
	clocks    []uint64
	running   event.ThreadID
	now       uint64

	actions   map[string]event.Action
	byName    map[string]event.MethodID
	byAddress map[string]event.MethodID
	byOrigin  map[uint64]event.MethodID
	base      int // of addresses without 0x, once that is known

	key, lastKey []byte // a thread's fields
	lastThread   event.ThreadID

	// Most lines differ from an earlier one only in their time, and need not be split again.
	repeats     map[string]deed
	timeless    []byte
	repeatBytes int
}

// Read writes the log's calls to sink, and closes it.
func (s Source) Read(table *event.Table, sink event.Sink) error {
	r := &reader{
		Source: s, table: table, out: event.NewBalancer(table, sink), threadIDs: map[string]event.ThreadID{}, byNumber: map[[2]int64]event.ThreadID{},
		repeats: map[string]deed{},
		actions: map[string]event.Action{}, byName: map[string]event.MethodID{}, byAddress: map[string]event.MethodID{}, byOrigin: map[uint64]event.MethodID{},
	}
	table.Unit = event.Cycles
	in := newLines(s.In, maxLineBytes)
	split, line, err := begin(in)
	if err != nil {
		return fmt.Errorf("line %d: %w", in.number, err)
	}
	r.commas = !hasDecimalCommas(split)
	for ; err == nil; line, err = in.next() {
		if err = r.readLine(split, line, in); err != nil {
			break
		}
	}
	if r.out.Err() != nil {
		return r.out.Err()
	}
	if err != io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
		if err = fmt.Errorf("line %d: %w", in.number, err); r.columns != nil && !diag.IsLimit(err) && !errors.Is(err, errNoBase) {
			err = s.Forgive(diag.Damaged(err))
		}
		if err != nil {
			return err
		}
	}
	if open := r.out.OpenCalls(); open > 0 {
		table.Warn(fmt.Sprintf("the log ends with %s still open, so it may be cut short; a call with no exit ends with the log",
			words.Count(open, "call")))
	}
	return r.out.Close(r.now)
}

// hasDecimalCommas is true of the files that spreadsheets save where a comma begins a fraction.
func hasDecimalCommas(s splitter) bool {
	t, isTable := s.(*table)
	return isTable && t.delimiter == ';'
}

// deed is what a line says, but for its time.
type deed struct {
	thread event.ThreadID
	action event.Action
	method event.MethodID
	// loose marks an exit by an address, which may not be that of its entry.
	loose bool
}

func (r *reader) readLine(split splitter, line []byte, in *lines) error {
	line = bytes.TrimLeft(line, " ")
	start, end := numberFrom(line, split.nearTime(line))
	time := line[start:end]
	r.timeless = append(append(append(r.timeless[:0], line[:start]...), in.end), line[end:]...)
	if d, known := r.repeats[string(r.timeless)]; known {
		if wall, err := wholeNumber(time, "", false); err == nil {
			return r.apply(wall, d)
		}
	}
	if len(line) == 0 || isComment(line) {
		if _, reason, isMark := bytes.Cut(line, []byte(event.PartialMark)); isMark {
			r.table.MarkPartial(string(reason))
		}
		r.doubtComment(split, line)
		return nil
	}
	number := in.number
	c, fields, err := split.read(line, in)
	if err != nil || c == nil {
		return err
	}
	var row [roles][]byte
	for role, at := range c.at {
		if at >= 0 && at < len(fields) {
			row[role] = fields[at]
		}
	}
	wall, d, err := r.parse(c, &row)
	if err != nil {
		isBlank := !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 })
		if repeatsHeader := plain(row[timeRole]) == c.titles[timeRole]; isBlank || repeatsHeader {
			return nil
		}
		return err
	}
	foundTime := len(time) == len(row[timeRole]) && &time[0] == &row[timeRole][0]
	switch {
	case d.action == naming && r.Threads == nil && len(row[nameRole]) > 0:
		r.table.RenameThread(d.thread, unguarded(row[nameRole]))
	case d.action != naming && foundTime && in.number == number && r.repeatBytes < maxRepeatBytes:
		r.repeats[string(r.timeless)], r.repeatBytes = d, r.repeatBytes+len(line)
	}
	return r.apply(wall, d)
}

// doubtComment speaks up if a comment could as well be a row whose name starts with "#".
func (r *reader) doubtComment(split splitter, line []byte) {
	t, isTable := split.(*table)
	if !isTable || t.at[nameRole] != 0 || t.split(line) != nil || len(t.fields) != t.width {
		return
	}
	if _, err := r.action(t.fields[t.at[eventRole]]); err == nil {
		r.table.Warn(`lines that start with "#" or "//" were taken for comments, though some look like events; if they are, move the name column`)
	}
}

// numberFrom finds the first word from an index on that starts with a digit.
func numberFrom(line []byte, from int) (start, end int) {
	for start = from; start < len(line) && line[start]-'0' > 9; {
		start++
	}
	for end = start; end < len(line) && (line[end]-'0' <= 9 || line[end]|0x20-'a' < 26); {
		end++
	}
	return start, end
}

func (r *reader) parse(c *columns, row *[roles][]byte) (wall uint64, d deed, err error) {
	if wall, err = wholeNumber(row[timeRole], c.titles[timeRole], r.commas && c.titles[timeRole][0] == 'c'); err != nil {
		return 0, d, err
	}
	if d.action, err = r.action(row[eventRole]); err != nil {
		return 0, d, err
	}
	if r.columns == nil {
		r.columns, r.now, r.table.Start, r.table.Unit = c, wall, wall, c.unit()
	}
	if first := r.columns.titles[timeRole]; c.titles[timeRole] != first {
		return 0, d, fmt.Errorf("its time is called %q, and that of the first event %q", c.titles[timeRole], first)
	}
	if d.thread, err = r.thread(row); err == nil && d.action != naming {
		err = r.findMethod(&d, row)
	}
	return wall, d, err
}

func (r *reader) apply(wall uint64, d deed) error {
	if wall < r.now {
		return fmt.Errorf("time goes back from %d to %d; sort the log by %s", r.now, wall, r.columns.titles[timeRole])
	}
	r.clocks[r.running] += wall - r.now
	if d.thread != r.running || d.action == naming {
		r.out.Switch(r.running, wall, r.clocks[r.running])
		r.out.Switch(d.thread, wall, r.clocks[d.thread])
	}
	if r.now, r.running = wall, d.thread; d.action == naming {
		return nil
	}
	if d.loose && !r.out.IsOpen(d.thread, d.method) {
		d.method = event.Innermost
	}
	return r.out.Add(event.Event{Wall: wall, CPU: r.clocks[d.thread], Method: d.method, Thread: d.thread, Action: d.action})
}

func (r *reader) action(word []byte) (event.Action, error) {
	switch string(word) {
	case "enter":
		return event.Enter, nil
	case "exit":
		return event.Exit, nil
	}
	action, known := r.actions[string(word)]
	if known {
		return action, nil
	}
	if action, known = actions[plain(word)]; !known {
		return 0, fmt.Errorf("unknown event %.40q; want enter, exit, unwind or thread", word)
	}
	if len(r.actions) < 1<<8 {
		r.actions[string(word)] = action
	}
	return action, nil
}
