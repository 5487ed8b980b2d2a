package filter

import (
	"testing"

	"emutrace/pipeline/internal/event"
)

func focusOn(names ...string) filter {
	return func(next event.Sink, table *event.Table) event.Sink { return NewFocus(next, table, names, false) }
}

func TestFocusOutlastsARecursiveCall(t *testing.T) {
	check(t, focusOn("fib"),
		"7 0 0 +main; 7 5 5 +fib; 7 6 6 +fib; 7 7 7 -fib; 7 8 8 +add; 7 9 9 -add; 7 10 10 -fib; "+
			"7 11 11 +add; 7 12 12 -add; 7 20 20 +fib; 7 22 22 -fib; 7 30 30 -main",
		"7 5 0 +fib; 7 6 1 +fib; 7 7 2 -fib; 7 8 3 +add; 7 9 4 -add; 7 10 5 -fib; 7 20 5 +fib; 7 22 7 -fib")
}

func TestFocusLeavesOutOtherThreadsMeanwhile(t *testing.T) {
	check(t, focusOn("be*"),
		"7 1 1 +bench; 8 2 0 +other; 8 5 3 -other; 7 6 3 -bench",
		"7 1 0 +bench; 7 6 2 -bench")
}

func TestFocusThatMatchesOnlyUnderAnother(t *testing.T) {
	const nested = "7 0 0 +outer; 7 1 1 +inner; 7 2 2 -inner; 7 3 3 -outer"
	check(t, focusOn("outer", "inner"), nested, nested)
}
