package eventtest

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
)

// newValidator's table has methods 0 and 1, threads 0 and 1, and ends at 10.
func newValidator(t *testing.T) *Validator {
	t.Helper()
	table := new(event.Table)
	Feed(t, table, event.Discard{}, "1 0 0 +a; 1 0 0 -a; 2 0 0 +b; 2 10 0 -b")
	return &Validator{Table: table}
}

func TestValidatorRefusesEachBrokenPromise(t *testing.T) {
	const exit = event.Exit
	for situation, c := range map[string]struct {
		events []event.Event
		want   string
	}{
		"an exit with no entry":      {[]event.Event{{Action: exit}}, "innermost"},
		"an exit of an outer call":   {[]event.Event{{}, {Method: 1}, {Action: exit}}, "innermost"},
		"an unwind of an outer call": {[]event.Event{{}, {Method: 1}, {Action: event.Unwind}}, "innermost"},
		"an exit on another thread":  {[]event.Event{{}, {Thread: 1, Action: exit}}, "innermost"},
		"a call left open":           {[]event.Event{{Thread: 1}}, "thread 1 ends with [0] open"},
		"wall time steps back":       {[]event.Event{{Wall: 2}, {Wall: 1, Action: exit}}, "backwards"},
		"thread time steps back":     {[]event.Event{{CPU: 2}, {CPU: 1, Action: exit}}, "backwards"},
		"an event after the end":     {[]event.Event{{}, {Wall: 11, Action: exit}}, "after the end"},
		"an unknown method":          {[]event.Event{{Method: 2}}, "method that the table lacks"},
		"an unknown thread":          {[]event.Event{{Thread: 2}}, "thread that the table lacks"},
		"a switch not asked for":     {[]event.Event{{}, {Action: event.Switch}}, "no entry, exit or unwind"},
		"too deep a stack":           {make([]event.Event, event.MaxDepth+1), "too deep"},
	} {
		v := newValidator(t)
		err := cmp.Or(v.Write(c.events), v.Close())
		if err == nil || !strings.Contains(err.Error(), c.want) || !v.Broken {
			t.Errorf("%s: got %v, want %q", situation, err, c.want)
		}
	}
}

func TestValidatorAcceptsThreadsOutOfOrderButNothingAfterClose(t *testing.T) {
	v := newValidator(t)
	events := []event.Event{
		{Wall: 9}, {Wall: 1, Thread: 1}, {Wall: 10, Action: event.Exit}, {Wall: 2, Thread: 1, Action: event.Unwind},
	}
	if err := cmp.Or(v.Write(events), v.Close()); err != nil || v.Broken || !slices.Equal(v.Events, events) {
		t.Fatalf("kept %v, with %v", v.Events, err)
	}
	if v.Close() == nil {
		t.Error("a second Close is accepted")
	}
	if v.Write([]event.Event{{Wall: 10}}) == nil {
		t.Error("an event after Close is accepted")
	}
}

func TestMistypedScriptsAreRefused(t *testing.T) {
	for situation, text := range map[string]string{
		"no sign":             "7 1 0 +f; 7 2 1 f",
		"an unknown sign":     "7 1 0 +f; 7 2 1 ~f",
		"two signs":           "7 1 0 ++f; 7 2 1 -+f",
		"no name":             "7 1 0 +; 7 2 1 -",
		"a misspelled exit":   "7 1 0 +main; 7 2 1 -mian",
		"a missing exit":      "7 1 0 +f",
		"a missing time":      "7 1 +f; 7 2 1 -f",
		"a letter in a time":  "7 1 0 +f; 7 2 1o -f",
		"a word too many":     "7 1 0 +f g; 7 2 1 -f",
		"a missing semicolon": "7 1 0 +f; 7 2 1 -f 7 3 2 +g",
		"a last semicolon":    "7 1 0 +f; 7 2 1 -f;",
	} {
		if _, err := parse(new(event.Table), text); err == nil {
			t.Errorf("%s: %q is accepted", situation, text)
		}
	}
}
