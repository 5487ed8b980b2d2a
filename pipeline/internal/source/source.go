// Package source says what every input is. A [Kind] recognises and opens one sort
// of trace, and the [Source] that it returns reads the trace's calls into a sink.
// Each kind lives in a package below this one, with all of its state.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// Kind is one sort of trace.
type Kind struct {
	Name string
	// Recognize tells a file of this kind by its start. It is nil for a kind that is not one file.
	Recognize func(head []byte) bool
	// IsSure, if not nil, is a stricter test for files that the user has not named.
	IsSure func(head []byte) bool
	// Sampled means that it has stacks and counts, and no timeline.
	Sampled bool
	// HasInstructions means that it tells which instructions ran, and so can have source lines.
	HasInstructions bool
	// ChoosesFrames means that its source obeys NoNative and NoJava, so no filter has to.
	ChoosesFrames bool
	// CanSalvage, if not nil, says which errors salvaging gets past. If it is nil, that is all damage.
	CanSalvage func(error) bool
	// Open reads nothing yet, so it cannot fail.
	Open func(*Input) Source
}

// Source is an opened trace.
type Source interface {
	// Read fills in the input's table, writes a balanced stream to sink, and closes the sink.
	Read(ctx context.Context, sink event.Sink) error
}

// Inspector is a Source that can tell more about itself than its calls do.
type Inspector interface {
	Inspect(ctx context.Context) (Details, error)
}

// Details is what an [Inspector] finds.
type Details struct {
	Version string
	Records uint64       // of a trace that is one file
	Streams []StreamInfo // of a trace that is several
}

// StreamInfo is one file of a trace.
type StreamInfo struct {
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`             // as stored; 0 for a pipe
	Records uint64 `json:"records,omitempty"` // that could be read
	Damage  string `json:"damage,omitempty"`
}

// Renamer is a Source whose file can be written again with other names.
type Renamer interface {
	// Rename tells named of each name in the file. With force, it also applies symbols that do not seem to fit.
	Rename(ctx context.Context, force bool, named func(before, after string, unnamed bool)) (Renaming, error)
}

// Renaming is the way to copy a file with its new names.
type Renaming struct {
	Changed bool
	Counted string // what the file's names are called, in the plural
	Write   func(out io.Writer, in *archive.File) error
}

// RecordLister is a Source that consists of named streams of raw records.
type RecordLister interface {
	// EachRecord visits a stream's records. A record is valid only during its visit.
	EachRecord(stream string, visit func(fmt.Stringer) error) error
}

// Input is a trace as it is stored, with its symbols and the settings for reading it.
// A live source stores nothing, so it has no Trace and no Container.
type Input struct {
	archive.Trace
	Container *archive.Input
	Symbols   naming.Sources // what Library was opened with
	Library   *naming.Library
	Table     *event.Table

	Salvage bool // keep what can be trusted of a damaged trace
	// NoNative and NoJava let a source skip the work for frames that are not wanted.
	NoNative, NoJava bool
	// StopAfter, if not 0, ends a log of QEMU's with the block in which that many instructions are reached.
	StopAfter uint64
	// Stopped, if not nil, reports whether QEMU was ended on purpose, so that its log is whole where it ends.
	Stopped func() bool

	// CountInstructions asks for instructions as the unit, also of a trace that has a clock.
	CountInstructions bool

	Progress func(done float64)
	// Mapped, if not nil, is told of each file that a process maps.
	Mapped func(process int64, m symbols.Mapping)
}

// Keep lets a trace that comes through a pipe be opened more than once.
func (in *Input) Keep() error { return in.Container.Keep(in.File) }

// Open returns the content of a trace that is one file. Reading it reports progress, and fails once ctx is done.
// If the compression or the archive around it is cut short, that is an error where the content ends.
func (in *Input) Open(ctx context.Context) (io.ReadCloser, error) {
	r, err := in.File.Open()
	if err != nil {
		return nil, err
	}
	return &watchedReader{Reader: r, ctx: ctx, input: in}, nil
}

// OpenUpToCut is Open for a format that notices a cut itself. When salvaging, the content just ends there.
func (in *Input) OpenUpToCut(ctx context.Context) (io.ReadCloser, error) {
	r, err := in.File.Open()
	if err != nil {
		return nil, err
	}
	return &watchedReader{Reader: r, ctx: ctx, input: in, endsAtCut: in.Salvage}, nil
}

// Forgive turns the damage that ended the reading into a warning, if salvaging. It returns other errors as they are.
func (in *Input) Forgive(err error) error {
	if !in.Salvage || !diag.IsDamage(err) {
		return err
	}
	in.Table.WarnOfDamage(err.Error(), "what came before is used")
	return nil
}

type watchedReader struct {
	*archive.Reader
	ctx       context.Context
	input     *Input
	endsAtCut bool
}

func (w *watchedReader) Read(p []byte) (int, error) {
	w.input.Progress(w.Progress())
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.Reader.Read(p)
	if w.endsAtCut && errors.Is(err, io.ErrUnexpectedEOF) {
		w.input.Table.WarnOfDamage(err.Error(), "what came before is used")
		return n, io.EOF
	}
	return n, err
}
