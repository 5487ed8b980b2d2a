package qemu

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/execution"
)

func TestOneTranslationTooManyIsRefused(t *testing.T) {
	r := new(boardRun)
	r.latest = map[uint64]*description{4: {}}
	r.byHost = make(map[uint64]*boardBlock, execution.MaxBlocks)
	for host := range uint64(execution.MaxBlocks) {
		r.byHost[host] = nil
	}
	_, err := r.translation(&traceRecord{Host: execution.MaxBlocks, Address: 4})
	if !errors.Is(err, execution.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
}
