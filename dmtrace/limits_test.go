package dmtrace

import (
	"io"
	"math"
	"strings"
	"testing"
)

func TestAKeyMayReachItsLimitsButNotPassThem(t *testing.T) {
	if err := checkKeySize(maxKeyLines, maxKeyBytes); err != nil {
		t.Error(err)
	}
	if checkKeySize(maxKeyLines+1, 0) == nil || checkKeySize(0, maxKeyBytes+1) == nil {
		t.Error("a key past a limit was taken")
	}
}

func TestANameTooLongForAStreamingFileIsRefused(t *testing.T) {
	err := writeMethodItem(io.Discard, Method{Name: strings.Repeat("x", math.MaxUint16)})
	if err == nil || !strings.Contains(err.Error(), "too long for a streaming file; the limit is") {
		t.Errorf("got %v", err)
	}
}
