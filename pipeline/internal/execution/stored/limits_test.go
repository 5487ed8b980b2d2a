package stored

import (
	"io"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
)

func TestACPUIsRefusedPastTheLimit(t *testing.T) {
	if err := NewWriter(io.Discard).Write(&execution.Steps{CPU: execution.MaxCPUs + 1}); !diag.IsLimit(err) {
		t.Errorf("got %v", err)
	}
}
