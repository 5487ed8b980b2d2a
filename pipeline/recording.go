package pipeline

import (
	"context"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/qtrace"
)

func readRecording(ctx context.Context, s *source, sink event.Sink) error {
	trace, err := qtrace.Open(s.Streams)
	if err != nil {
		return err
	}
	o := s.options
	recording := callstack.Recording{
		Trace: trace, Library: s.library, Progress: o.progress,
		Native: o.Frames != JavaFrames, Java: o.Frames != NativeFrames,
	}
	if recording.Native && recording.Java && !trace.Has(qtrace.RunStream) {
		recording.Native = false
		s.table.Warn("there is no qtrace.bb, so only Java frames are shown")
	}
	if recording.Java {
		if err := s.library.UseListingIn(s.Streams, string(qtrace.DexlistStream)); err != nil {
			return err
		}
	}
	return recording.Rebuild(ctx, s.table, sink)
}
