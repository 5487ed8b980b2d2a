package stored

import (
	"cmp"
	"context"
	"io"
	"math"
	"os"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/spool"
)

// Spool is a sink that keeps a stream, or the rest of one from a block's definition on, in a temporary file.
type Spool struct {
	*Writer
	file    *os.File
	isEnded bool
}

// NewSpool returns an empty one in a directory, or in the usual one for "". It must be closed.
func NewSpool(dir string) (*Spool, error) {
	file, err := spool.New(cmp.Or(dir, os.TempDir()))
	if err != nil {
		return nil, err
	}
	return &Spool{Writer: NewWriter(file), file: file}, nil
}

// Replay gives a sink the records, which must not hold an End. No more can be written then.
func (s *Spool) Replay(ctx context.Context, sink execution.Sink) error {
	if !s.isEnded {
		s.isEnded = true
		if err := s.Write(&execution.End{}); err != nil {
			return err
		}
	}
	return Read(io.NewSectionReader(s.file, 0, math.MaxInt64), execution.SinkFunc(func(r execution.Record) error {
		if _, isEnd := r.(*execution.End); isEnd || ctx.Err() != nil {
			return ctx.Err()
		}
		return sink.Write(r)
	}))
}

// Close frees the file.
func (s *Spool) Close() { _ = s.file.Close() } // it has no name
