package pipeline

import (
	"context"
	"io"
	"os"
	"strconv"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/tracefile"
)

var traceFileKind = inputKind{name: "dmtrace", recognize: tracefile.Recognize, read: readTraceFile, inspect: inspectTraceFile, resym: resymTraceFile}

// readKey is the first of two passes, as a streaming file has its key last.
func (s *source) readKey() (tracefile.Source, error) {
	var file tracefile.Source
	if err := s.input.Keep(s.File); err != nil {
		return file, err
	}
	r, err := s.open()
	if err != nil {
		return file, err
	}
	defer r.Close()
	file, err = tracefile.ReadSource(r)
	file.Forgive = s.forgive
	return file, s.forgive(err)
}

func readTraceFile(ctx context.Context, s *source, sink event.Sink) error {
	file, err := s.readKey()
	if err != nil {
		return err
	}
	file.Methods = s.library.Rename(file.Methods, false, s.table)
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	return file.Read(s.watched(ctx, r), s.table, sink)
}

func resymTraceFile(_ context.Context, s *source, force bool) (renaming, error) {
	file, err := s.readKey()
	if err != nil {
		return renaming{}, err
	}
	file.MarkIfPartial(s.table)
	after := s.library.Rename(file.Methods, force, s.table)
	result := renaming{summary: ResymSummary{Counted: "methods"}}
	for i, m := range after {
		before := file.Methods[i]
		result.summary.count(before.QualifiedName(), m.QualifiedName(), m.Unnamed)
		result.changed = result.changed || m != before
	}
	key := tracefile.Revise(file.Key, file.Methods, after)
	result.write = func(out io.Writer, in *archive.File) error {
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
	return result, nil
}

func inspectTraceFile(_ context.Context, s *source, d *Description) error {
	if err := s.input.Keep(s.File); err != nil {
		return err
	}
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	records, err := dmtrace.NewReader(r)
	if err != nil {
		return err
	}
	if d.Version = strconv.Itoa(records.Header.Version); records.Header.Streaming {
		d.Version += ", streaming"
	}
	for _, err = records.Read(); err == nil; _, err = records.Read() {
		d.Streams[0].Records++
	}
	return nil // reading the calls meets any damage again
}
