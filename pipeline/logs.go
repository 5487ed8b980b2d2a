package pipeline

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/eventlog"
	"emutrace/pipeline/internal/formats/qemulog"
)

var (
	eventLogKind = inputKind{name: "events", recognize: eventlog.Recognize, isSure: eventlog.HasEvents, read: readEventLog}
	qemuLogKind  = inputKind{name: "qemu-log", recognize: qemulog.Recognize, read: readQEMULog}
)

func readEventLog(ctx context.Context, s *source, sink event.Sink) error {
	log := eventlog.Source{AtAddress: s.library.AtAddress, Improve: s.library.Improve, Forgive: s.forgive}
	log.Reopen = func() (io.ReadCloser, error) {
		r, err := s.File.Open() // a cut must show, or half a line would pass for a whole one
		if err != nil {
			return nil, err
		}
		return readCloser{s.watched(ctx, r), r}, nil
	}
	read := func(table *event.Table, sink event.Sink) error {
		r, err := log.Reopen()
		if err != nil {
			return err
		}
		defer r.Close()
		log.In = r
		return log.Read(table, sink)
	}
	if eventlog.NeedsReopening(s.Head) {
		if err := s.input.Keep(s.File); err != nil {
			return err
		}
	}
	// A thread may be named after its first events, which a filter or a dump takes at once.
	if s.namesThreadsAtOnce || slices.ContainsFunc(slices.Concat(s.options.Include, s.options.Exclude), func(p string) bool { return strings.HasPrefix(p, "thread:") }) {
		var ahead event.Table
		if err := s.input.Keep(s.File); err != nil {
			return err
		}
		if err := read(&ahead, event.Discard{}); err != nil {
			return err
		}
		log.Threads = ahead.Threads()
	}
	defer s.library.WarnOfTrouble(s.table)
	return read(s.table, sink)
}

type readCloser struct {
	io.Reader
	io.Closer
}

func readQEMULog(ctx context.Context, s *source, sink event.Sink) error {
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	if s.options.SymbolMap != "" {
		s.table.Warn("--symbol-map names only the addresses of an event log; give a build with symbols as --elf")
	}
	return callstack.QEMULog{In: s.watched(ctx, r), Library: s.library, Forgive: s.forgive, Mapped: s.mapped}.Rebuild(s.table, sink)
}

func eventLogWriter(s *source, spool *os.File) writer { return eventlog.NewWriter(s.table, spool) }
