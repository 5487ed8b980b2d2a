package qemulog

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/guest/linux"
)

func TestOneBlockTooManyIsRefused(t *testing.T) {
	r := &run{latest: map[uint64]*translation{4: {}}, byHost: make(map[uint64]*translation, linux.MaxBlocks)}
	for host := range uint64(linux.MaxBlocks) {
		r.byHost[host] = nil
	}
	if err := r.entered(0, linux.MaxBlocks, 4); !errors.Is(err, linux.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
}
