package qemu

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/execution"
)

func TestOneBlockTooManyIsRefused(t *testing.T) {
	r := &userRun{latest: map[uint64]*translation{4: {}}, byHost: make(map[uint64]*translation, execution.MaxBlocks)}
	for host := range uint64(execution.MaxBlocks) {
		r.byHost[host] = nil
	}
	if err := r.entered(0, execution.MaxBlocks, 4); !errors.Is(err, execution.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
}
