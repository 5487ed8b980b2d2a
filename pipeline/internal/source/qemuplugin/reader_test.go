package qemuplugin

import (
	"errors"
	"testing"
)

func TestAPluginThatFoundNoFreeSlotEndsTheRun(t *testing.T) {
	// The rings are never touched, so they cost nothing.
	m := make(memory, ringsOffset+8*largeRingWords)
	r := newReader(m, nil, 0)
	if _, err := r.round(); err != nil {
		t.Fatal(err)
	}
	m.header().overflowed.Store(1)
	if _, err := r.round(); !errors.Is(err, errOverflowed) {
		t.Errorf("got %v", err)
	}
}
