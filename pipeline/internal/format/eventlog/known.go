package eventlog

import (
	"bytes"

	"emutrace/pipeline/internal/event"
)

// This file is the fast path. Nearly every row of a table repeats an earlier one but for its times, and so need not be
// split or looked up. A property test shows that it changes nothing.

// knownRows has the event of each row that was read in full, by the text between its times.
type knownRows struct {
	events map[string]knownEvent
	room   int // in bytes
}

type knownEvent struct {
	method event.MethodID
	thread event.ThreadID
	action event.Action
}

func newKnownRows() knownRows { return knownRows{events: map[string]knownEvent{}, room: 1 << 24} }

// cutTimes parts a row into the digits that it begins with, and the rest. If the log has thread times, the digits that
// it ends with are cut too.
func (r *reader) cutTimes(line []byte) (wall, rest, cpu []byte) {
	isDigit := func(c byte) bool { return c-'0' <= 9 }
	start, end := 0, len(line)
	for start < end && isDigit(line[start]) {
		start++
	}
	for r.hasThreadTime && start < end && isDigit(line[end-1]) {
		end--
	}
	return line[:start], line[start:end], line[end:]
}

// knownRow fills in the event of a line, and reports whether that is known.
func (r *reader) knownRow(line []byte, e *event.Event) bool {
	wall, rest, cpu := r.cutTimes(line)
	var isPlain bool
	e.Wall, isPlain = plainNumber(wall)
	e.CPU = e.Wall
	if isPlain && r.hasThreadTime {
		e.CPU, isPlain = plainNumber(cpu)
	}
	if !isPlain {
		return false
	}
	known, isKnown := r.known.events[string(rest)]
	e.Method = known.method
	e.Thread = known.thread
	e.Action = known.action
	return isKnown
}

// learnRow keeps the event of a table's row, if any row with the same text between its times means the same.
func (r *reader) learnRow(t *table, line []byte, cells *row, e *event.Event) {
	const entryBytes = 64
	if r.known.room <= 0 {
		return
	}
	wall, rest, cpu := r.cutTimes(line)
	beginsWithTime := t.at[timeRole] == 0 && bytes.Equal(wall, cells[timeRole])
	endsWithThreadTime := t.at[threadTimeRole] == len(t.fields)-1 && t.starts[len(t.starts)-1] == len(line)-len(cpu)
	// What an exit's address means depends on the calls that are open.
	isExitByAddress := e.Action != event.Enter && !isGiven(cells[nameRole]) && isGiven(cells[addressRole])
	if !beginsWithTime || r.hasThreadTime && !endsWithThreadTime || isExitByAddress || e.Action == nameThread {
		return
	}
	r.known.room -= len(rest) + entryBytes
	r.known.events[string(rest)] = knownEvent{e.Method, e.Thread, e.Action}
}
