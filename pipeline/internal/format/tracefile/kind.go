package tracefile

// This file is the source for Android's .trace files. They can also be inspected and renamed.

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/input"
)

// Kind is a .trace file.
var Kind = input.Kind{
	Name:       "dmtrace",
	Recognize:  Recognize,
	CanSalvage: func(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) || isCorruptRecord(err) },
	Open:       func(in *input.Input) input.Source { return traceFile{in} },
}

func isCorruptRecord(err error) bool {
	_, found := errors.AsType[dmtrace.CorruptError](err)
	return found
}

type traceFile struct{ *input.Input }

// openAhead opens the file for a pass before the one that reads its calls. Such a pass reports no progress.
func (f traceFile) openAhead(ctx context.Context) (io.ReadCloser, error) {
	if err := f.Keep(); err != nil {
		return nil, err
	}
	quiet := *f.Input
	quiet.Progress = func(float64) {}
	return quiet.OpenUpToCut(ctx)
}

type keyReader func(io.Reader) (Source, error)

// readKey takes a pass of its own, as a streaming file has its key last.
func (f traceFile) readKey(ctx context.Context, read keyReader) (file Source, err error) {
	r, err := f.openAhead(ctx)
	if err != nil {
		return file, err
	}
	defer r.Close()
	file, err = read(r)
	file.Forgive = f.Forgive
	if err := f.Forgive(err); err != nil {
		return file, f.blameKey(ctx, err)
	}
	return file, nil
}

// blameKey marks a fault in a leading key as damage. A file with no such key may instead be of an unknown version.
func (f traceFile) blameKey(ctx context.Context, err error) error {
	_, ofTheDisk := errors.AsType[*fs.PathError](err)
	if errors.Is(err, ErrLayoutA) {
		return err
	}
	if ofTheDisk || ctx.Err() != nil || diag.IsLimit(err) || !bytes.HasPrefix(f.Head, []byte("*version")) {
		return err
	}
	return diag.Damaged(err)
}

func (f traceFile) Read(ctx context.Context, sink event.Sink) error {
	file, err := f.readKey(ctx, ReadSource)
	if err != nil {
		return err
	}
	file.Methods = f.Library.Rename(file.Methods, false, f.Table)
	event.JoinParts(file.Methods)
	r, err := f.OpenUpToCut(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	return file.Read(r, f.Table, sink)
}

func (f traceFile) Inspect(ctx context.Context) (details input.Details, err error) {
	r, err := f.openAhead(ctx)
	if err != nil {
		return details, err
	}
	defer r.Close()
	if StartsAsLayoutA(f.Head) {
		return details, ErrLayoutA
	}
	if IsCompact(f.Head) {
		details.Version, details.Records, err = InspectCompact(r)
		return details, err
	}
	records, err := dmtrace.NewReader(r)
	if err != nil {
		return details, f.blameKey(ctx, err)
	}
	details.Version = strconv.Itoa(records.Header.Version)
	if records.Header.Streaming {
		details.Version += ", streaming"
	}
	for {
		if _, err := records.Read(); err != nil {
			return details, nil // reading the calls meets any damage again
		}
		details.Records++
	}
}

func (f traceFile) Rename(ctx context.Context, force bool, named func(string, string, bool)) (input.Renaming, error) {
	file, err := f.readKey(ctx, ReadNames)
	if err != nil {
		return input.Renaming{}, err
	}
	if IsCompact(f.Head) {
		return input.Renaming{}, errors.New("a file in ART's compact format cannot be rewritten; " +
			"use convert with --mapping, which gives a version 3 file with the names restored")
	}
	file.RestoreEnding(f.Table)
	after := f.Library.Rename(file.Methods, force, f.Table)
	listed := map[event.Method]bool{}
	for i, m := range after {
		twin := file.Methods[i]
		twin.Interrupt = !twin.Interrupt
		if !listed[twin] {
			named(file.Methods[i].QualifiedName(), m.QualifiedName(), m.Unnamed)
		}
		listed[file.Methods[i]] = true
	}
	key := Revise(file.Key, file.Methods, after)
	write := func(out io.Writer, in *archive.File) error { return rekey(out, in, key) }
	changed := !slices.Equal(file.Methods, after) || !slices.Equal(file.Key.Methods, key.Methods)
	return input.Renaming{Changed: changed, Counted: "methods", Write: write}, nil
}

func rekey(out io.Writer, in *archive.File, key dmtrace.Key) error {
	r, err := in.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	if in.Path == "" || r.Compression != "" {
		return dmtrace.Rekey(out, r, key)
	}
	plain, err := os.Open(in.Path) // which the kernel can copy from
	if err != nil {
		return err
	}
	defer plain.Close()
	return dmtrace.Rekey(out, plain, key)
}
