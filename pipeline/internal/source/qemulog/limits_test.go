package qemulog

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/callstack"
)

func TestOneBlockTooManyIsRefused(t *testing.T) {
	r := &run{latest: map[uint64]*translation{4: {}}, byHost: make(map[uint64]*translation, callstack.MaxBlocks)}
	for host := range uint64(callstack.MaxBlocks) {
		r.byHost[host] = nil
	}
	if err := r.entered(0, callstack.MaxBlocks, 4); !errors.Is(err, callstack.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
}
