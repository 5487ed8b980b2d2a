package qemusystem

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/source/qemutext"
)

func TestOneTranslationTooManyIsRefused(t *testing.T) {
	r := new(run)
	r.latest = map[uint64]*description{4: {}}
	r.byHost = make(map[uint64]*block, callstack.MaxBlocks)
	for host := range uint64(callstack.MaxBlocks) {
		r.byHost[host] = nil
	}
	_, err := r.translation(qemutext.Trace{Host: callstack.MaxBlocks, Address: 4})
	if !errors.Is(err, callstack.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
}
