package qemusystem

import (
	"errors"
	"testing"

	"emutrace/pipeline/internal/source/qemutext"
)

func TestOneTranslationTooManyIsRefused(t *testing.T) {
	r := new(run)
	r.latest = map[uint64]*description{4: {}}
	r.byHost = make(map[uint64]*block, maxTranslations)
	for host := range uint64(maxTranslations) {
		r.byHost[host] = nil
	}
	_, err := r.translation(qemutext.Trace{Host: maxTranslations, Address: 4})
	if !errors.Is(err, errTooManyTranslations) {
		t.Errorf("got %v", err)
	}
}
