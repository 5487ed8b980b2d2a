package perfetto

import (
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
