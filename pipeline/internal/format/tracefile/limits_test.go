package tracefile

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

func TestThreadIDsRunOutAtTheLimit(t *testing.T) {
	ids := newThreadIDs(nil)
	for range maxThreadID {
		if _, err := ids.assign(event.Thread{}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := ids.assign(event.Thread{}); !errors.Is(err, ThreadLimit) {
		t.Errorf("got %v", err)
	}
}

func TestACompactTraceIsRefusedPastEachLimit(t *testing.T) {
	c := &compactReader{
		in:      bufio.NewReader(strings.NewReader("i\x01\x00x")),
		threads: map[uint32]uint16{}, methods: make(map[uint64]uint32, maxCompactMethods),
		nameBytes: maxCompactNameBytes,
	}
	for id := range uint32(event.MaxThreads) {
		c.threads[id] = 0
	}
	for address := range uint64(maxCompactMethods) {
		c.methods[address] = 0
	}
	_, threadErr := c.thread(event.MaxThreads)
	_, methodErr := c.method(maxCompactMethods)
	_, _, nameErr := c.takeText(1)
	for want, err := range map[int64]error{
		event.MaxThreads: threadErr, maxCompactMethods: methodErr, maxCompactNameBytes: nameErr,
	} {
		if limit := diag.AsLimit(err); limit == nil || limit.Max != want {
			t.Errorf("got %v, want the limit %d", err, want)
		}
	}
}
