package profile

import (
	"fmt"
	"slices"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

func build(t *testing.T, events string) *Profile {
	t.Helper()
	table := new(event.Table)
	b := NewBuilder(table)
	eventtest.Feed(t, table, b, events)
	return &b.Profile
}

func TestMutualRecursionCountsItsTimeOnce(t *testing.T) {
	p := build(t, "1 1 0 +even; 1 2 1 +odd; 1 4 3 +even; 1 8 7 +odd; "+
		"1 16 15 -odd; 1 16 15 -even; 1 16 15 -odd; 1 16 15 -even; 1 20 19 +odd; 1 30 29 -odd")
	functions, edges := p.Functions(Root)
	var got []string
	for _, f := range functions {
		got = append(got, fmt.Sprint(p.Table.Method(f.Method).Name, " ", f.Calls, f.Self, f.Total))
	}
	for _, e := range edges {
		caller, callee := p.Table.Method(e.Caller), p.Table.Method(e.Callee)
		got = append(got, fmt.Sprint(caller.Name, ">", callee.Name, " ", e.Calls, e.Self, e.Total))
	}
	want := []string{"even 2 5 15", "odd 3 20 24", "even>odd 2 10 14", "odd>even 1 4 12"}
	if !slices.Equal(got, want) || p.Time() != 25 {
		t.Errorf("got %q in %d, want %q", got, p.Time(), want)
	}
}

func TestTheHeaviestNodesAreATree(t *testing.T) {
	p := build(t, "1 1 0 +a; 1 1 0 +b; 1 1 0 +c; 1 9 8 -c; 1 9 8 -b; 1 9 8 -a; 2 9 0 +d; 2 10 1 -d")
	marked := p.Heaviest(3, func(id NodeID) float64 { return float64(p.Nodes[id].Total) })
	if want := []bool{true, true, true, true, false, false, false}; !slices.Equal(marked, want) {
		t.Errorf("got %v, want the root, thread 1, a and b", marked)
	}
}
