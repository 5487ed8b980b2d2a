package linux

import (
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
)

// MarkDeath marks a trace as partial, with the signal that killed its program and
// the stacks of the threads that may have taken it.
func MarkDeath(table *event.Table, signal string, threads ...*callstack.Thread) {
	const shownThreads = 3
	var places []string
	for _, t := range threads {
		if place := t.Backtrace(); place != "" && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	reason := "the program died of " + signal
	if len(places) > 0 {
		reason += " in " + strings.Join(places[:min(len(places), shownThreads)], "; or on another thread in ")
	}
	if len(places) > shownThreads {
		reason += fmt.Sprintf("; or in %d more", len(places)-shownThreads)
	}
	table.MarkPartial(reason)
}
