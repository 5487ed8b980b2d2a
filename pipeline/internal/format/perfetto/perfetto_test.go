package perfetto

import (
	"slices"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

func TestATimeBeyond63BitsIsOverTheLimit(t *testing.T) {
	const want = "a time is too late for Perfetto; the limit is 2^63 nanoseconds; " +
		"give a higher --cpu-mhz, or use another format"
	err := NewWriter(new(event.Table), nil, 0).Write([]event.Event{{Wall: 1 << 63}})
	if !diag.IsLimit(err) || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestCallsDeeperThanPerfettoTakesAreLeftOutWhole(t *testing.T) {
	enters := slices.Repeat([]event.Event{{Action: event.Enter}}, MaxDepth+9)
	exits := slices.Repeat([]event.Event{{Action: event.Exit}}, MaxDepth+9)
	w := new(Writer)
	if begun, ended := len(w.withinDepth(enters)), len(w.withinDepth(exits)); begun != MaxDepth || ended != MaxDepth {
		t.Errorf("%d slices begin and %d end", begun, ended)
	}
}
