package filter

import (
	"errors"
	"slices"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
)

type filter func(event.Sink, *event.Table) event.Sink

func check(t *testing.T, f filter, input, want string) {
	t.Helper()
	got := &eventtest.Validator{Table: new(event.Table)}
	eventtest.Feed(t, got.Table, f(got, got.Table), input)
	if got.Text() != want {
		t.Errorf("got  %s\nwant %s", got.Text(), want)
	}
}

func patterns(t *testing.T, texts ...string) (parsed []*Pattern) {
	t.Helper()
	for _, text := range texts {
		p, err := ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, p)
	}
	return parsed
}

func TestSelect(t *testing.T) {
	const input = "7 1 0 +main; 7 2 1 +lib_sort; 7 3 2 +less; 7 4 3 -less; 7 5 4 -lib_sort; " +
		"7 6 5 -main; 8 6 0 +k_idle; 8 9 3 -k_idle"
	for name, c := range map[string]struct {
		include, exclude []string
		want             string
	}{
		"callee moves up":        {nil, []string{":libs", "8"}, "7 1 0 +main; 7 3 2 +less; 7 4 3 -less; 7 6 5 -main"},
		"glob":                   {[]string{"l[a-f]?*"}, nil, "7 3 2 +less; 7 4 3 -less"},
		"file and name":          {[]string{"lib.so.*"}, nil, "7 2 1 +lib_sort; 7 5 4 -lib_sort"},
		"thread name":            {[]string{"thread:*-8"}, nil, "8 6 0 +k_idle; 8 9 3 -k_idle"},
		"q2dm's kernel spelling": {[]string{"k_idle [kernel]"}, nil, "8 6 0 +k_idle; 8 9 3 -k_idle"},
		"thread and function":    {[]string{"7", ":kernel", "main"}, nil, "7 1 0 +main; 7 6 5 -main"},
		"exclusion wins":         {[]string{"main"}, []string{"m*"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, func(next event.Sink, table *event.Table) event.Sink {
				include, exclude := patterns(t, c.include...), patterns(t, c.exclude...)
				return &Select{Next: next, Table: table, Include: include, Exclude: exclude}
			}, input, c.want)
		})
	}
}

func TestArrayInASignatureIsNoGlobClass(t *testing.T) {
	m := &event.Method{Label: event.Label{Class: "a.B", Name: "main", Signature: "([Ljava/lang/String;)V"}}
	for name, want := range map[string]bool{"*.main([L*": true, "a.B.main": true, "main": false} {
		if got := MethodMatcher(name)(m); got != want {
			t.Errorf("%q matches: %v", name, got)
		}
	}
}

func TestLumpMergesCallsWithinTheGroup(t *testing.T) {
	check(t, func(next event.Sink, table *event.Table) event.Sink {
		return &Lump{Next: next, Table: table, Group: patterns(t, LibraryGroup)[0]}
	},
		"7 1 1 +lib_a; 7 2 2 +lib_b; 7 3 3 +back; 7 4 4 +lib_a; 7 5 5 -lib_a; 7 6 6 -back; 7 7 7 -lib_b; 7 8 8 -lib_a",
		"7 1 1 +:libs; 7 3 3 +back; 7 4 4 +:libs; 7 5 5 -:libs; 7 6 6 -back; 7 8 8 -:libs")
}

func TestKernelThreadTakesKernelTimeOffOtherClocks(t *testing.T) {
	check(t, func(next event.Sink, table *event.Table) event.Sink { return NewKernelThread(next, table) },
		"7 0 0 +main; 7 10 10 +k_read; 7 30 30 -k_read; 7 35 35 -main; "+
			"8 35 0 +k_fork; 8 40 5 -k_fork; 8 40 5 +child; 8 42 7 -child",
		"7 0 0 +main; -1 10 0 +k_read; -1 30 20 -k_read; 7 35 15 -main; "+
			"-1 35 20 +k_fork; -1 40 25 -k_fork; 8 40 0 +child; 8 42 2 -child")
}

func TestWindowCutsCallsAtItsEdges(t *testing.T) {
	check(t, func(next event.Sink, table *event.Table) event.Sink { return NewWindow(next, table, 20, 50) },
		"7 0 0 +main; 7 5 5 +early; 7 20 20 -early; 7 30 30 +sleep; "+
			"8 35 0 +other; 8 70 35 -other; 7 70 35 -sleep; 7 80 45 -main",
		"7 20 0 +main; 7 30 10 +sleep; 8 35 0 +other; 8 50 15 -other; 7 50 15 -sleep; 7 50 15 -main")
}

func TestBriefCallsGoByWallTime(t *testing.T) {
	check(t, func(next event.Sink, _ *event.Table) event.Sink { return NewDropBrief(next, 10) },
		"1 1 0 +main; 1 2 1 +brief; 1 11 10 -brief; 1 11 10 +sleep; 1 21 11 -sleep; 1 22 12 -main",
		"1 1 0 +main; 1 11 10 +sleep; 1 21 11 -sleep; 1 22 12 -main")
}

func TestCoresInTheKernelAtOnceGetAKernelThreadEach(t *testing.T) {
	// Thread 8 overlaps thread 7, and thread 9 comes late in the stream with an early time.
	const input = "7 1 1 +k_a; 8 2 2 +k_b; 7 5 5 -k_a; 8 6 6 -k_b; 9 3 3 +k_c; 9 4 4 -k_c; 8 7 7 +k_d; 8 8 8 -k_d"
	got := &eventtest.Validator{Table: new(event.Table)}
	got.Table.SideBySide = true
	eventtest.Feed(t, got.Table, NewKernelThread(got, got.Table), input)
	var lanes []string
	var times []uint64
	for _, e := range got.Events {
		times = append(times, e.Wall)
		if e.Action == event.Enter {
			lanes = append(lanes, got.Table.Thread(e.Thread).Name)
		}
	}
	if want := []string{"(kernel)", "(kernel 2)", "(kernel 3)", "(kernel)"}; !slices.Equal(lanes, want) {
		t.Errorf("calls are on %q, want %q", lanes, want)
	}
	if want := []uint64{1, 2, 5, 6, 3, 4, 7, 8}; !slices.Equal(times, want) {
		t.Errorf("times are %v, want %v", times, want)
	}
}

func TestAFunctionAnswersToItsOriginalAndItsAliases(t *testing.T) {
	for _, c := range []struct {
		symbol, aliases string
		want            bool
	}{
		{"bench.constprop.0", "", true},
		{"bench.part.0.isra.0", "", true},
		{"bench.llvm.1234567", "", true},
		{"folded_into", "other\nbench", true},
		{"bench.helper", "", false},
		{"benchmark.isra.0", "benches", false},
	} {
		m := &event.Method{Label: event.Label{Class: "app", Name: c.symbol}, Aliases: c.aliases}
		if got := MethodMatcher("bench")(m); got != c.want {
			t.Errorf("bench matches %s: %v", c.symbol, got)
		}
	}
}

func TestAThreadIsSelectedByANameThatItGetsLate(t *testing.T) {
	table := new(event.Table)
	thread, _ := table.AddThread(event.Thread{PID: 1, Name: "wrapper"})
	method, _ := table.AddMethod(event.Method{Label: event.Label{Name: "f"}})
	kept := &eventtest.Validator{Table: table}
	s := &Select{Next: kept, Table: table, Include: patterns(t, "thread:radio")}
	entered := s.Write([]event.Event{{Thread: thread, Method: method}})
	table.RenameThread(thread, "radio")
	left := s.Write([]event.Event{{Thread: thread, Method: method, Action: event.Exit}})
	if err := errors.Join(entered, left, s.Close()); err != nil || len(kept.Events) != 2 {
		t.Errorf("kept %d events, %v", len(kept.Events), err)
	}
}
