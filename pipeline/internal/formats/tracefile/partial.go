package tracefile

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Keys that tell whether a file holds the whole run.
const (
	partialKey  = "emutrace-partial"
	overflowKey = "data-file-overflow"
	recordsKey  = "num-method-calls"
)

// bufferFilled begins the reason for a file with overflowKey.
const bufferFilled = "the VM's buffer filled up"

func hasOverflowed(table *event.Table) bool { return strings.Contains(table.Partial(), bufferFilled) }

// MarkIfPartial marks the table if the key itself shows that a part of the run is missing.
func (s Source) MarkIfPartial(table *event.Table) {
	if stored := s.Key.Option(partialKey); stored != "" {
		reason, err := url.PathUnescape(stored)
		if err != nil {
			reason = stored
		}
		table.MarkPartial(reason)
	}
	if s.Key.Option(overflowKey) == "true" && !hasOverflowed(table) {
		table.MarkPartial(bufferFilled + s.whenFull() + ", so the end of the run is missing")
	}
	if s.lacksSummary {
		table.MarkPartial("the file ends without the summary that a VM writes when tracing stops")
	}
}

func (s Source) whenFull() string {
	records, err := strconv.ParseUint(s.Key.Option(recordsKey), 10, 64)
	if err != nil {
		return ""
	}
	return " after " + words.Count(records, "record")
}

// markIfShort marks the table if the file has lost records from its end.
func (s Source) markIfShort(table *event.Table, entries, exits uint64) {
	declared, err := strconv.ParseUint(s.Key.Option(recordsKey), 10, 64)
	found := entries + exits
	// Files from emutrace close every call, whether or not they declare their length.
	isOurs := s.Key.Option(unitKey) != ""
	switch {
	case err == nil && found < declared:
		table.MarkPartial(fmt.Sprintf("the file has only %s of the %s that its key declares",
			words.Number(found), words.Count(declared, "record")))
	case isOurs && entries > exits:
		table.MarkPartial(fmt.Sprintf("the file ends after %s with %s open, so it was cut",
			words.Count(found, "record"), words.Count(entries-exits, "call")))
	}
}
