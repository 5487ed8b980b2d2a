// Package recording is the source for the Android emulator's qtrace.* streams. It merges blocks,
// exceptions, process events and method records by time, and feeds them to a [linux.System].
package recording

import (
	"context"
	"fmt"
	"maps"
	"time"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
	"emutrace/qtrace"
)

// Kind is a directory or an archive of the emulator's qtrace.* streams.
var Kind = source.Kind{
	HasInstructions: true,
	Name:            "qtrace",
	ChoosesFrames:   true,
	CanSalvage:      IsDamage,
	Open:            func(in *source.Input) source.Source { return folder{in} },
}

// folder is the streams of one recording, as a source.
type folder struct{ *source.Input }

func (f folder) Read(ctx context.Context, sink event.Sink) error {
	trace, err := f.openTrace()
	if err != nil {
		return err
	}
	rec := Recording{
		Trace: trace, Library: f.Library, Progress: f.Progress, Salvage: f.Salvage, Mapped: f.Mapped,
		Native: !f.NoNative, Java: !f.NoJava,
	}
	if rec.Native && rec.Java && !trace.Has(qtrace.RunStream) {
		rec.Native = false
		f.Table.Warn("there is no qtrace.bb, so only Java frames are shown")
	}
	if !rec.Java {
		return rec.Rebuild(ctx, f.Table, sink)
	}
	waitForListing := f.Library.UseListingIn(f.Streams, string(qtrace.DexlistStream))
	if !f.Salvage {
		return f.rebuildBeside(ctx, rec, sink, waitForListing)
	}
	if err := waitForListing(); err != nil {
		f.Table.Warn(fmt.Sprintf("%v; the lines before that are used", err))
	}
	return rec.Rebuild(ctx, f.Table, sink)
}

// rebuildBeside rebuilds while the listing is being read. A fault in the listing ends that, and is the error.
func (f folder) rebuildBeside(ctx context.Context, rec Recording, sink event.Sink, waitForListing func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		if waitForListing() != nil {
			cancel()
		}
	}()
	rebuildErr := rec.Rebuild(ctx, f.Table, sink)
	if err := waitForListing(); err != nil {
		return fmt.Errorf("%w; --dexlist reads another listing instead", err)
	}
	return rebuildErr
}

// openTrace does without the header when salvaging, as Java frames need only its date.
func (f folder) openTrace() (*qtrace.Trace, error) {
	trace, err := qtrace.Open(f.Streams)
	if !f.Salvage || !IsDamage(err) {
		return trace, err
	}
	f.Table.MarkPartial(fmt.Sprintf("%v; nothing of it is left", err))
	header := qtrace.EncodeStatic(qtrace.Header{Version: 2, Start: time.Unix(0, 0)}, nil)
	streams := maps.Clone(f.Streams)
	streams[string(qtrace.StaticStream)] = archive.InMemory(context.Background(), header)
	return qtrace.Open(streams)
}
