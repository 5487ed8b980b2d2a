package stacktest

import (
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/filter"
)

// CheckTurns wants each moment from a start on to be charged to the pid whose digit turns has there.
func CheckTurns(t *testing.T, start uint64, turns string, rebuild func(*event.Table, event.Sink) error) {
	t.Helper()
	var got []byte
	for i := range uint64(len(turns)) {
		v := &eventtest.Validator{Table: new(event.Table)}
		if err := rebuild(v.Table, filter.NewWindow(v, v.Table, start+i, start+i+1)); err != nil {
			t.Fatal(err)
		}
		charged := map[event.ThreadID]bool{}
		for _, e := range v.Events {
			if e.CPU > 0 && !charged[e.Thread] {
				charged[e.Thread] = true
				got = append(got, '0'+byte(v.Table.Thread(e.Thread).PID))
			}
		}
	}
	if string(got) != turns {
		t.Errorf("got  %s\nwant %s", got, turns)
	}
}
