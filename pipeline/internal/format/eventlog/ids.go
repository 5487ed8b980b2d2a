package eventlog

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/symbolize"
)

// This file gives ids to the thread and the method that a row names.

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
	case isGiven(name):
		m := symbolize.MethodNamed(unguarded(name))
		if r.improve != nil {
			r.improve(&m)
		}
		id, err := r.table.AddMethod(m)
		r.byName[string(name)] = id
		r.hasNames = true
		return id, err
	case isGiven(address):
		id, err := r.addressCache.get(address, r.methodAt)
		if err != nil || action == event.Enter || r.early.IsOpen(thread, id) {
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
