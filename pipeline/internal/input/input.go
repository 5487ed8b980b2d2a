// Package input says what every input is. A [Kind] recognises one sort of trace. If that lists instructions, the kind
// parses it into an execution stream, and if it lists calls, the kind opens a [Source] of events.
// This package also has what the parsers below it share. None of them imports the engine.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
	"emutrace/symbols"
)

// Kind is one sort of trace.
type Kind struct {
	Name string
	// Recognize tells a file of this kind by its start. It is nil for a kind that is not one file.
	Recognize func(head []byte) bool
	// IsText means that Recognize and IsSure are given the start as clean lines.
	IsText bool
	// IsSure, if not nil, is a stricter test for files that the user has not named.
	IsSure func(head []byte) bool
	// Sampled means that it has stacks and counts, and no timeline.
	Sampled bool
	// ChoosesFrames means that its source obeys NoNative and NoJava, so no filter has to.
	ChoosesFrames bool
	// CanSalvage, if not nil, says which errors salvaging gets past. If it is nil, that is all damage.
	CanSalvage func(error) bool
	// A kind has either Parse or Open. The latter reads nothing yet, so it cannot fail.
	Parse Parser
	Open  func(*Input) Source
	// Inspect, if not nil, tells more of a trace than its calls do.
	Inspect func(context.Context, *Input) (Details, error)
	// EachRecord, if not nil, visits the raw records of one of a trace's streams. Each is valid only during its visit.
	EachRecord func(in *Input, stream string, visit func(fmt.Stringer) error) error
}

// HasInstructions reports whether it tells which instructions ran, and so can have source lines.
func (k *Kind) HasInstructions() bool { return k.Parse != nil }

// Parser writes a trace's execution stream, all but its End. That is what the input's Table and Warnings then hold.
type Parser func(context.Context, *Input, execution.Sink) error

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

// Input is a trace as it is stored, with its symbols and the settings for reading it.
// A live source stores nothing, so it has no Trace and no Container.
type Input struct {
	archive.Trace
	Container *archive.Input
	Symbols   option.Symbols // what Library was opened with
	Library   *symbolize.Library
	Table     *event.Table

	SpoolDir string // for temporary files, if not the usual one
	Salvage  bool   // keep what can be trusted of a damaged trace
	// NoNative and NoJava let a source skip the work for frames that are not wanted.
	NoNative, NoJava bool
	// StopAfter, if not 0, ends a run under QEMU with the block in which that many instructions are reached.
	StopAfter uint64

	// CountInstructions asks for instructions as the unit, also of a trace that has a clock.
	CountInstructions bool

	Progress func(done float64)
	// Mapped, if not nil, is told of each file that a process maps.
	Mapped func(process int64, m symbols.Mapping)

	// These are for parsers. Elapsed returns the time that the stream has reached. Rehearse rebuilds the calls of a
	// stream into a table of their own, and Warnings has those that a stored run keeps.
	Elapsed  func() uint64
	Rehearse func(context.Context, Input, Parser) (*event.Table, error)
	Warnings []string
}

// Warn gives a warning that holds whichever symbols and flags the run is later read with.
func (in *Input) Warn(text string) {
	in.Warnings = append(in.Warnings, text)
	in.Table.Warn(text)
}

// IsAtLimit reports whether as many instructions have run as were asked for.
func (in *Input) IsAtLimit() bool { return in.StopAfter > 0 && in.Elapsed() >= in.StopAfter }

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

// JudgeBuild refuses a program that is plainly another build than the one that ran, as its names would be wrong.
// Where less differs, the run cannot be read again, or the user salvages, it is a caveat.
func (in *Input) JudgeBuild(misfits ...Misfit) error {
	for _, misfit := range misfits {
		if misfit.IsGross && !in.Salvage && !in.Table.Live {
			return fmt.Errorf("%s, so that is another build; give the one that ran with --elf, "+
				"or use this one all the same with --salvage", misfit.Evidence)
		}
		in.Table.Outcome.Qualify(ending.Guessed, misfit.Evidence+", so its names may be those of another build")
	}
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
