package filter

import (
	"slices"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

var given = event.NewRule("given by the source")

// withRule gives every event the rule given.
type withRule struct{ event.Sink }

func (w withRule) Write(batch []event.Event) error {
	for i := range batch {
		batch[i].Rule = given
	}
	return w.Sink.Write(batch)
}

func rulesAfter(t *testing.T, f filter, input string) (rules []event.Rule) {
	t.Helper()
	got := &eventtest.Validator{Table: new(event.Table)}
	eventtest.Feed(t, got.Table, withRule{f(got, got.Table)}, input)
	for _, e := range got.Events {
		rules = append(rules, e.Rule)
	}
	return rules
}

func TestFiltersKeepRules(t *testing.T) {
	all := func(next event.Sink, table *event.Table) event.Sink {
		next = &Tally{Next: next, Table: table}
		next = &Sample{Next: next, Table: table, Interval: 2, Megahertz: 2}
		next = NewDropBrief(next, 1)
		next = NewKernelThread(next, table)
		next = &Lump{Next: next, Table: table, Group: patterns(t, LibraryGroup)[0]}
		next = NewWindow(next, table, 0, 100)
		return SelectJava(next, table, false)
	}
	got := rulesAfter(t, all, "7 1 1 +lib_read; 7 3 3 +k_read; 7 5 5 -k_read; 7 7 7 -lib_read")
	if !slices.Equal(got, []event.Rule{given, given, given, given}) {
		t.Errorf("got %q", got)
	}
}

func TestWindowExplainsItsCuts(t *testing.T) {
	window := func(next event.Sink, table *event.Table) event.Sink { return NewWindow(next, table, 20, 50) }
	got := rulesAfter(t, window, "7 1 1 +a; 7 30 30 -a; 7 40 40 +b; 7 60 60 -b")
	if !slices.Equal(got, []event.Rule{event.WindowStart, given, given, ruleWindowEnd}) {
		t.Errorf("got %q", got)
	}
}

func TestKernelThreadExplainsAChangeOfThread(t *testing.T) {
	kernel := func(next event.Sink, table *event.Table) event.Sink { return NewKernelThread(next, table) }
	got := rulesAfter(t, kernel, "7 1 0 +k_wait; 8 2 0 +k_wake; 8 3 1 -k_wake; 7 4 2 -k_wait")
	if !slices.Equal(got, []event.Rule{given, ruleKernelShared, given, given, ruleKernelShared, given}) {
		t.Errorf("got %q", got)
	}
}
