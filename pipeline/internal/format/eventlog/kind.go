package eventlog

// This file reads logs with one entry or exit on each line, as CSV, TSV,
// blank-separated text or JSON Lines. A log has one clock, whose time belongs to the
// thread of the latest line. docs/inputs.md describes the forms that are taken.

import (
	"bytes"
	"context"
	"errors"
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
)

// Kind is the event log.
var Kind = input.Kind{
	Name:      "events",
	Recognize: recognize,
	IsText:    true,
	IsSure:    hasEvents,
	Open:      func(in *input.Input) input.Source { return opened{in} },
}

// recognize reports whether a file starts as an event log does, even a faulty one.
func recognize(head []byte) bool {
	_, _, err := findHeader(newLines(bytes.NewReader(head)))
	return !errors.Is(err, errNoLog)
}

func hasEvents(head []byte) bool {
	var table event.Table
	_ = readHead(head, &table) // its last line is likely cut
	return len(table.Threads()) > 0
}

// readHead reads the start of a log, with no symbols.
func readHead(head []byte, table *event.Table) error {
	l := log{
		open:      func() (io.ReadCloser, error) { return nil, errors.ErrUnsupported },
		atAddress: func(uint64) event.Method { return event.Method{} },
	}
	return l.newReader(table).read(bytes.NewReader(head))
}

type opened struct{ *input.Input }

func (in opened) Read(ctx context.Context, sink event.Sink) error {
	l := log{
		open:      func() (io.ReadCloser, error) { return in.Open(ctx) },
		ctxErr:    ctx.Err,
		newSpool:  in.Container.NewSpool,
		atAddress: in.Library.AtAddress,
		improve:   in.Library.Improve,
		forgive:   in.Forgive,
	}
	if err := in.Keep(); err != nil {
		return err
	}
	if in.Library.Mapping() != nil {
		// A mapping is judged by all of the log's methods, before it names any.
		var dryRun event.Table
		asSpelled := l
		asSpelled.improve = nil
		_ = asSpelled.newReader(&dryRun).openAndRead() // the real pass meets any error again
		in.Library.JudgeMapping(dryRun.Methods(), false, in.Table)
	}
	defer in.Library.WarnOfTrouble(in.Table)
	return l.newReader(in.Table).readTwice(sink)
}
