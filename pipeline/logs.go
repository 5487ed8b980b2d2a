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
	sources "emutrace/pipeline/internal/source"
	events "emutrace/pipeline/internal/source/eventlog"
)

var (
	eventLogKind = inputKind{name: "events", recognize: events.Kind.Recognize, isSure: events.Kind.IsSure, read: readEventLog}
	qemuLogKind  = inputKind{name: "qemu-log", recognize: qemulog.Recognize, read: readQEMULog}
)

func readEventLog(ctx context.Context, s *source, sink event.Sink) error {
	early := s.namesThreadsAtOnce || slices.ContainsFunc(slices.Concat(s.options.Include, s.options.Exclude), func(p string) bool { return strings.HasPrefix(p, "thread:") })
	return events.Kind.Open(&sources.Input{
		Trace: s.Trace, Container: s.input, Library: s.library, Table: s.table,
		Salvage: s.options.Salvage, EarlyThreadNames: early, Progress: s.options.progress,
	}).Read(ctx, sink)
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
