// Package eventlog reads and writes logs with one entry or exit on each line, as
// CSV, TSV, blank-separated text or JSON Lines. docs/formats.md describes them.
package eventlog

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"emutrace/pipeline/internal/event"
)

// remembered bounds the caches of spellings.
const remembered = 1 << 20

// Source is an event log, and where its names come from.
type Source struct {
	In        io.Reader
	AtAddress func(uint64) event.Method
	Improve   func(*event.Method)
	// Forgive is given the fault that ends the reading, and returns nil to keep what came before.
	Forgive func(error) error
	// Threads, if not nil, are those of an earlier reading, with their last names.
	Threads []event.Thread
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
	runningAs []byte
	now       uint64

	actions   map[string]event.Action
	byName    map[string]event.MethodID
	byAddress map[string]event.MethodID
	byOrigin  map[uint64]event.MethodID
	base      int // of addresses without 0x, once that is known
	key       []byte
}

// Read writes the log's calls to sink, and closes it.
func (s Source) Read(table *event.Table, sink event.Sink) error {
	r := &reader{
		Source: s, table: table, out: event.NewBalancer(table, sink), threadIDs: map[string]event.ThreadID{}, byNumber: map[[2]int64]event.ThreadID{},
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
		if err = fmt.Errorf("line %d: %w", in.number, err); r.columns != nil && !errors.Is(err, event.ErrLimit) {
			err = s.Forgive(event.Salvageable(err))
		}
		if err != nil {
			return err
		}
	}
	return r.out.Close(r.now)
}

// hasDecimalCommas is true of the files that spreadsheets save where a comma begins a fraction.
func hasDecimalCommas(s splitter) bool {
	t, isTable := s.(*table)
	return isTable && t.delimiter == ';'
}

func (r *reader) readLine(split splitter, line []byte, in *lines) error {
	if len(line) == 0 || line[0] < '0' && isComment(line) {
		return nil
	}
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
	if err = r.readEvent(c, &row); err == nil {
		return nil
	}
	isBlank := !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 })
	if repeatsHeader := plain(row[timeRole]) == c.titles[timeRole]; isBlank || repeatsHeader {
		return nil
	}
	return err
}

func (r *reader) readEvent(c *columns, row *[roles][]byte) error {
	wall, err := wholeNumber(row[timeRole], c.titles[timeRole], r.commas && c.titles[timeRole][0] == 'c')
	if err != nil {
		return err
	}
	action, err := r.action(row[eventRole])
	if err != nil {
		return err
	}
	if r.columns == nil {
		r.columns, r.now, r.table.Start, r.table.Unit = c, wall, wall, c.unit()
	}
	if wall < r.now {
		return fmt.Errorf("time goes back from %d to %d; sort the log by %s", r.now, wall, c.titles[timeRole])
	}
	thread, err := r.thread(row)
	if err != nil {
		return err
	}
	method := event.Innermost
	if action != naming {
		if method, err = r.method(thread, action, row); err != nil {
			return err
		}
	}
	if r.clocks[r.running] += wall - r.now; thread != r.running {
		r.out.Advance(r.running, wall, r.clocks[r.running])
	}
	if r.now, r.running = wall, thread; action != naming {
		return r.out.Add(event.Event{Wall: wall, CPU: r.clocks[thread], Method: method, Thread: thread, Action: action})
	}
	if r.out.Advance(thread, wall, r.clocks[thread]); r.Threads == nil && len(row[nameRole]) > 0 {
		r.table.RenameThread(thread, unguarded(row[nameRole]))
	}
	return nil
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
