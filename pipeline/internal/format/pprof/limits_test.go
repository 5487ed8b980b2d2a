package pprof

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
)

func TestAProfileIsRefusedPastItsLimit(t *testing.T) {
	for largest, isRefused := range map[int64]bool{3: true, 4: false} {
		if _, err := readAtMost(strings.NewReader("1234"), largest); diag.IsLimit(err) != isRefused {
			t.Errorf("with a limit of %d bytes: %v", largest, err)
		}
	}
}
