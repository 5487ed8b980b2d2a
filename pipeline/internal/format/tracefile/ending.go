package tracefile

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Keys that tell whether a file holds the whole run.
const (
	overflowKey = "data-file-overflow"
	recordsKey  = "num-method-calls"
)

// bufferFilled begins the reason for a file with overflowKey.
const bufferFilled = "the VM's buffer filled up"

func hasOverflowed(table *event.Table) bool {
	return strings.Contains(table.Outcome.Ending().Reason, bufferFilled)
}

// endingOptions returns the keys that say how the run ended.
func endingOptions(table *event.Table) (options []dmtrace.Option) {
	for _, note := range ending.Notes(table.Outcome.Ending()) {
		options = append(options, dmtrace.Option{Name: note.Key, Value: joinFields(note.Value)})
	}
	return options
}

// RestoreEnding tells the table what the key itself shows of how the run ended.
func (s Source) RestoreEnding(table *event.Table) {
	for _, option := range s.Key.Options {
		value, err := url.PathUnescape(option.Value)
		if err != nil {
			value = option.Value
		}
		if note, isNote := ending.ParseNote(option.Name + "=" + value); isNote {
			table.Outcome.Restore(note)
		}
	}
	if s.Key.Option(overflowKey) == "true" && !hasOverflowed(table) {
		table.Outcome.Cut(bufferFilled + s.whenFull() + ", so the end of the run is missing")
	}
	if s.lacksSummary {
		table.Outcome.Cut("the file ends without the summary that a VM writes when tracing stops")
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
		table.Outcome.Cut(fmt.Sprintf("the file has only %s of the %s that its key declares",
			words.Number(found), words.Count(declared, "record")))
	case isOurs && entries > exits:
		table.Outcome.Cut(fmt.Sprintf("the file ends after %s with %s open, so it was cut",
			words.Count(found, "record"), words.Count(entries-exits, "call")))
	}
}
