package plugin

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/input/linux"
)

func TestAPluginThatFoundNoFreeSlotEndsTheRun(t *testing.T) {
	// The rings are never touched, so they cost nothing.
	m := make(memory, ringsOffset+8*largeRingWords)
	r := newReader(m, nil, new(input.Input))
	if _, err := r.round(); err != nil {
		t.Fatal(err)
	}
	m.header().overflowed.Store(1)
	if _, err := r.round(); !errors.Is(err, errOverflowed) {
		t.Errorf("got %v", err)
	}
}

func TestASystemEndsAtItsLimitOfTranslations(t *testing.T) {
	// These ids are never touched, so they cost nothing.
	g := &system{blockOf: make([]uint32, mostTranslations, mostTranslations+1), waiting: map[uint32]linux.Translation{}}
	g.System = &linux.System{Builder: execution.NewBuilder(nil)}
	g.note(&note{kind: noteBlock})
	if !errors.Is(g.Err(), errTooManyTranslations) {
		t.Errorf("got %v", g.Err())
	}
}
