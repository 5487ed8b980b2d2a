package pipeline

import (
	"context"
	"fmt"
	"maps"
	"time"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/qtrace"
)

func readRecording(ctx context.Context, s *source, sink event.Sink) error {
	trace, err := s.openRecording()
	if err != nil {
		return err
	}
	o := s.options
	recording := callstack.Recording{
		Trace: trace, Library: s.library, Progress: o.progress, Salvage: o.Salvage, Mapped: s.mapped,
		Native: o.Frames != JavaFrames, Java: o.Frames != NativeFrames,
	}
	if recording.Native && recording.Java && !trace.Has(qtrace.RunStream) {
		recording.Native = false
		s.table.Warn("there is no qtrace.bb, so only Java frames are shown")
	}
	if recording.Java {
		if err := s.library.UseListingIn(s.Streams, string(qtrace.DexlistStream)); err != nil && !o.Salvage {
			return fmt.Errorf("%w; --dexlist reads another listing instead", err)
		} else if err != nil {
			s.table.Warn(fmt.Sprintf("%v; the lines before that are used", err))
		}
	}
	return recording.Rebuild(ctx, s.table, sink)
}

// openRecording does without the header when salvaging: Java frames need only its date.
func (s *source) openRecording() (*qtrace.Trace, error) {
	trace, err := qtrace.Open(s.Streams)
	if !s.options.Salvage || !callstack.IsDamage(err) {
		return trace, err
	}
	s.table.MarkPartial(fmt.Sprintf("%v; nothing of it is left", err))
	streams := maps.Clone(s.Streams)
	streams[string(qtrace.StaticStream)] = archive.InMemory(context.Background(), qtrace.EncodeStatic(qtrace.Header{Version: 2, Start: time.Unix(0, 0)}, nil))
	return qtrace.Open(streams)
}

// eachRecord visits the raw records of a stream.
func eachRecord(trace *qtrace.Trace, stream qtrace.Stream, visit func(fmt.Stringer) error) error {
	switch stream {
	case qtrace.StaticStream:
		return visitAll(trace.Blocks, visit)
	case qtrace.RunStream:
		return visitAll(trace.Runs, visit)
	case qtrace.ExceptionStream:
		return visitAll(trace.Exceptions, visit)
	case qtrace.ProcessStream:
		return visitAll(trace.Processes, visit)
	}
	return visitAll(trace.Methods, visit)
}

// visitAll passes a pointer that it reuses, to spare an allocation for each record.
func visitAll[R qtrace.Record, P interface {
	*R
	fmt.Stringer
}](open func() (*qtrace.Reader[R], error), visit func(fmt.Stringer) error) error {
	reader, err := open()
	if err != nil {
		return err
	}
	var current R
	return reader.Each(func(record R) error {
		current = record
		return visit(P(&current))
	})
}
