package filter

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

func TestWindowWithoutSwitches(t *testing.T) {
	const preempted = "1 0 0 +a; 2 10 0 +b; 2 1000 990 -b; 1 2000 1010 -a"
	for name, c := range map[string]struct {
		timing               event.Timing
		input, want, warning string
	}{
		"on one CPU, another thread's run proves a sleep": {
			event.Timing{Unit: event.Cycles}, preempted,
			"2 100 0 +b; 2 900 800 -b; 1 100 0 +a; 1 900 0 -a", "",
		},
		"on several, the time is spread and doubted": {
			event.Timing{Unit: event.Microseconds}, preempted,
			"2 100 0 +b; 2 900 800 -b; 1 100 0 +a; 1 900 404 -a", "1,204 microseconds in it may be off by up to 504",
		},
		"a small doubt is not mentioned": {
			event.Timing{Unit: event.Microseconds}, "1 0 0 +a; 1 2000 1998 -a", "1 100 0 +a; 1 900 800 -a", "",
		},
		"a wall clock that is the sum of thread time": {
			event.Timing{Unit: event.Microseconds, Clocks: event.ThreadOnly},
			"1 0 0 +a; 2 0 0 +b; 2 500 500 -b; 1 1000 500 -a",
			"2 100 0 +b; 2 500 400 -b; 1 100 0 +a; 1 900 400 -a", "",
		},
	} {
		got := &eventtest.Validator{Table: &event.Table{Timing: c.timing}}
		eventtest.Feed(t, got.Table, NewWindow(got, got.Table, 100, 900), c.input)
		said := strings.Join(got.Table.Warnings(), "\n")
		if got.Text() != c.want || !strings.HasSuffix(said, c.warning) || (said == "") != (c.warning == "") {
			t.Errorf("%s: got %s, and %q", name, got.Text(), said)
		}
	}
}
