// Package qtrace parses the Android emulator's qtrace.* streams. It merges blocks, exceptions, process events and
// method records by time.
package qtrace

import (
	"context"
	"fmt"
	"maps"
	"time"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/qtrace"
)

// Kind is a directory or an archive of the emulator's qtrace.* streams.
var Kind = input.Kind{
	Name: "qtrace", ChoosesFrames: true, CanSalvage: IsDamage, Parse: parse, Inspect: inspect, EachRecord: visitRecords,
}

func parse(ctx context.Context, in *input.Input, sink execution.Sink) error {
	trace, err := openTrace(in)
	if err != nil {
		return err
	}
	rec := recording{trace: trace, native: !in.NoNative, java: !in.NoJava}
	if rec.native && rec.java && !trace.Has(qtrace.RunStream) {
		rec.native = false
		in.Warn("there is no qtrace.bb, so only Java frames are shown")
	}
	if !rec.java {
		return rec.parse(ctx, in, sink)
	}
	waitForListing := in.Library.UseListingIn(in.Streams, string(qtrace.DexlistStream))
	if in.Salvage {
		if err := waitForListing(); err != nil {
			in.Warn(fmt.Sprintf("%v; the lines before that are used", err))
		}
		return rec.parse(ctx, in, sink)
	}
	// The listing is read meanwhile. A fault in it ends the parsing, and is the error.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		if waitForListing() != nil {
			cancel()
		}
	}()
	parseErr := rec.parse(ctx, in, sink)
	if err := waitForListing(); err != nil {
		return fmt.Errorf("%w; --dexlist reads another listing instead", err)
	}
	return parseErr
}

// openTrace does without the header when salvaging, as Java frames need only its date.
func openTrace(in *input.Input) (*qtrace.Trace, error) {
	trace, err := qtrace.Open(in.Streams)
	if !in.Salvage || !IsDamage(err) {
		return trace, err
	}
	in.Table.Outcome.Cut(fmt.Sprintf("%v; nothing of it is left", err))
	header := qtrace.EncodeStatic(qtrace.Header{Version: 2, Start: time.Unix(0, 0)}, nil)
	streams := maps.Clone(in.Streams)
	streams[string(qtrace.StaticStream)] = archive.InMemory(context.Background(), header)
	return qtrace.Open(streams)
}
