package eventlog

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"emutrace/pipeline/internal/event"
)

func (r *reader) thread(row *[roles][]byte) (event.ThreadID, error) {
	r.key = append(append(append(r.key[:0], row[pidRole]...), 0), row[tidRole]...)
	if bytes.Equal(r.key, r.lastKey) {
		return r.lastThread, nil
	}
	id, known := r.threadIDs[string(r.key)]
	if !known {
		t, err := r.threadOf(row)
		if err != nil {
			return 0, err
		}
		number := [2]int64{t.Process, t.PID}
		if id, known = r.byNumber[number]; !known || t.PID == event.NoPID {
			if len(r.Threads) > 0 {
				t, r.Threads = r.Threads[0], r.Threads[1:]
			}
			if id, err = r.table.AddThread(t); err != nil {
				return 0, err
			}
			r.byNumber[number], *event.At(&r.clocks, id) = id, 0
		}
		if len(r.threadIDs) < remembered {
			r.threadIDs[string(r.key)] = id
		}
	}
	r.lastKey, r.lastThread = append(r.lastKey[:0], r.key...), id
	return id, nil
}

// threadOf takes the pid for the process if there is a tid as well. A column
// that is not titled as an id may hold names.
func (r *reader) threadOf(row *[roles][]byte) (event.Thread, error) {
	t := event.Thread{PID: 1, Process: 1}
	for _, role := range []role{pidRole, tidRole} {
		title := r.columns.titles[role]
		if title == "" && len(row[role]) == 0 {
			continue
		} else if title == "" {
			return t, fmt.Errorf("it has a %s, and the first event has none", canonical(role))
		}
		number, err := wholeNumber(row[role], title, r.commas)
		switch {
		case err != nil && !strings.HasSuffix(title, "id") && len(row[role]) > 0:
			t.PID, t.Name = event.NoPID, string(row[role])
		case err != nil:
			return t, err
		case number > math.MaxInt64:
			return t, fmt.Errorf("the %s %d is over 2^63", title, number)
		case role == pidRole || r.columns.at[pidRole] < 0:
			t.PID, t.Process = int64(number), int64(number)
		default:
			t.PID = int64(number)
		}
	}
	return t, nil
}
