package event

import (
	"cmp"
	"slices"
	"testing"
)

type ruleSink struct {
	Discard
	rules []Rule
}

func (s *ruleSink) Write(batch []Event) error {
	for _, e := range batch {
		s.rules = append(s.rules, e.Rule)
	}
	return nil
}

var ruleOfSource = NewRule("given by the source")

func TestBalancerKeepsRulesAndExplainsItsOwnExits(t *testing.T) {
	got := new(ruleSink)
	b := NewBalancer(new(Table), got)
	err := cmp.Or(
		b.Add(&Event{Method: 0, Rule: ruleOfSource}),
		b.Add(&Event{Method: 1}),
		b.Add(&Event{Method: 2}),
		b.Add(&Event{Method: 1, Action: Exit, Rule: ruleOfSource}),
		b.Close(0))
	want := []Rule{ruleOfSource, 0, 0, ruleUnwound, ruleOfSource, OpenAtEnd}
	if err != nil || !slices.Equal(got.rules, want) {
		t.Errorf("got %q and %v, want %q", got.rules, err, want)
	}
}

func TestCountExits(t *testing.T) {
	for n, want := range map[int]string{1: "1 exit", 999: "999 exits", 1234567: "1,234,567 exits"} {
		if got := countExits(n); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
