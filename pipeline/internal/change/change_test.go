package change

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// profileOf takes lines such as "main>f 3 30": a path, its calls and its own time. Callers come first.
func profileOf(program string, lines ...string) *profile.Profile {
	table := &event.Table{Timing: event.Timing{Unit: event.Instructions}}
	nodes := []profile.Node{{Method: profile.NoMethod}, {Method: profile.NoMethod}}
	paths, methods := map[string]profile.NodeID{"": 1}, map[string]event.MethodID{}
	for _, line := range lines {
		var path string
		var n profile.Node
		_, _ = fmt.Sscan(line, &path, &n.Calls, &n.Self)
		last := strings.LastIndexByte(path, '>')
		name := path[last+1:]
		if _, isKnown := methods[name]; !isKnown {
			methods[name] = table.AddStandIn(event.Method{Label: event.Label{Class: program, Name: name}, Kind: event.Native})
		}
		n.Parent, n.Method = paths[path[:max(last, 0)]], methods[name]
		paths[path] = profile.NodeID(len(nodes))
		nodes = append(nodes, n)
	}
	return profile.OfNodes(table, event.Instructions, nodes)
}

func TestCauses(t *testing.T) {
	for name, c := range map[string]struct{ old, current, want string }{
		"more calls stop the search": {
			"main 1 5, main>f 10 10, main>f>g 10 90", "main 1 5, main>f 30 30, main>f>g 30 270", "main>f +200 more calls",
		},
		"one path of a shared function": {
			"a 1 1, a>f 1 10, b 1 1, b>f 1 10", "a 1 1, a>f 1 40, b 1 1, b>f 1 10", "a>f +30 more work in each",
		},
		"an inlined function hides no loss": {
			"main 1 5, main>f 9 50, main>f>g 9 900", "main 1 65, main>g 9 900", "main +10 more work in each",
		},
		"a function that is no longer inlined": {
			"main 1 65, main>g 9 900", "main 1 5, main>f 9 70, main>f>g 9 900", "main +10 more work in each",
		},
		"a renamed function keeps its callees": {
			"main 1 5, main>f 1 7, main>f>g 1 900", "main 1 5, main>h 1 8, main>h>g 1 950",
			"main>h>g +50 more work in each, main>h +8 new, main>f -7 gone",
		},
		"a new function keeps its own callees": {
			"main 1 5, main>g 1 10", "main 1 5, main>g 1 10, main>f 1 1, main>f>g 5 50", "main>f +51 new",
		},
		"a recursion is one cause": {
			"r 1 1, r>f 1 10, r>r 1 1, r>r>f 1 10", "r 1 1, r>f 1 30, r>r 1 1, r>r>f 1 20", "r>f +30 more work in each",
		},
		"a clone":     {"f.constprop.0 1 5", "f.isra.0 1 5", ""},
		"a Rust hash": {"m::f::h0123456789abcdef 1 5", "m::f::hfedcba9876543210 1 5", ""},
		"a lambda is added before another": {
			"f::{lambda#1} 1 5, f::{lambda#2} 7 70", "f::{lambda#1} 1 5, f::{lambda#2} 2 3, f::{lambda#3} 7 70",
			"f::{lambda#2} +3 new",
		},
		"a Go closure": {"main.f.func1 1 5", "main.f.func2 1 6", "main.f.func2 +1 more work in each"},
	} {
		change := Compare(
			profileOf("old", strings.Split(c.old, ", ")...),
			profileOf("new", strings.Split(c.current, ", ")...),
		).ByPath()
		var got []string
		for _, cause := range change.Causes() {
			var path []string
			for _, id := range change.Path(cause.Node) {
				path = append(path, change.New.Method(change.New.Nodes[id].Method).Name)
			}
			got = append(got, fmt.Sprintf("%s %+d %s", strings.Join(path[len(path)-cause.Depth:], ">"), cause.Delta, cause.Why))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

func anyProfile(t *rapid.T) *profile.Profile {
	paths := []string{""}
	var lines []string
	for range rapid.IntRange(1, 30).Draw(t, "calls") {
		path := rapid.SampledFrom(paths).
			Draw(t, "caller") +
			">" + rapid.SampledFrom(strings.Fields("a b c d a.part.0")).
			Draw(t, "callee")
		paths = append(paths, path)
		lines = append(
			lines,
			fmt.Sprint(path[1:], " ", rapid.IntRange(1, 9).Draw(t, "count"), rapid.IntRange(0, 99).Draw(t, "time")),
		)
	}
	return profileOf("app", lines...)
}

func TestTheChangesAlongThePathsAddUpToThatOfTheTotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, current := anyProfile(t), anyProfile(t)
		want := int64(current.Time()) - int64(old.Time())
		comparison := Compare(old, current)
		for _, change := range []*Change{comparison.ByCall(), comparison.ByPath()} {
			var ofNodes, ofCauses int64
			for id, n := range change.New.Nodes {
				ofNodes += int64(n.Self) - int64(change.Old.Nodes[id].Self)
			}
			for _, cause := range change.Causes() {
				ofCauses += cause.Delta
			}
			if ofNodes != want || ofCauses != want || change.Old.Time() != old.Time() {
				t.Fatalf("the paths add up to %d and the causes to %d, want %d", ofNodes, ofCauses, want)
			}
		}
	})
}
