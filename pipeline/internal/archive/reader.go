package archive

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
)

// HeadBytes is how much of a file's start its kind is told from.
const HeadBytes = 1 << 14

// Reader reads a file's content, through whatever compression it has.
type Reader struct {
	*bufio.Reader
	// Compression names the outermost codec, or is "".
	Compression string

	stored  *countingReader
	size    int64
	closers []io.Closer
}

// countingReader reads what is stored, until its context ends.
type countingReader struct {
	ctx  context.Context
	in   io.Reader
	read atomic.Int64 // a decoder may have goroutines of its own
}

func (c *countingReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.in.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func newReader(ctx context.Context, stored io.ReadCloser, size int64) (*Reader, error) {
	r := &Reader{stored: &countingReader{ctx: ctx, in: stored}, size: size, closers: []io.Closer{stored}}
	r.Reader = bufio.NewReaderSize(&stickyReader{in: r.stored}, HeadBytes)
	for layers := 0; ; layers++ {
		c := codecOf(r.Head())
		if err := ctx.Err(); err != nil {
			_ = r.Close() // only read from
			return nil, err
		}
		if c == nil {
			return r, nil
		}
		var decoder io.ReadCloser
		err := errTooDeep
		if layers < maxNesting {
			decoder, err = c.newReader(r.Reader)
		}
		if err != nil {
			_ = r.Close() // only read from
			return nil, describeDamage(c.name+" data", err)
		}
		if layers == 0 {
			r.Compression = c.name
		}
		r.closers = append(r.closers, decoder)
		r.Reader = bufio.NewReaderSize(&stickyReader{in: decoder, what: c.name + " data"}, HeadBytes)
	}
}

// Head returns the next [HeadBytes], or as many as there are, without taking them.
func (r *Reader) Head() []byte {
	head, _ := r.Peek(HeadBytes) // an error comes again when it is reached
	return head
}

// EndAtCut makes content that is cut short end as if it were whole, and tells notice.
func (r *Reader) EndAtCut(notice func(cut error)) {
	r.Reader = bufio.NewReaderSize(cutForgiver{r.Reader, notice}, HeadBytes)
}

type cutForgiver struct {
	in     io.Reader
	notice func(error)
}

func (c cutForgiver) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		c.notice(err)
		err = io.EOF
	}
	return n, err
}

// Progress returns the share of the file that has been read, or 0 if that is unknown.
func (r *Reader) Progress() float64 {
	if r.size <= 0 {
		return 0
	}
	return float64(r.stored.read.Load()) / float64(r.size)
}

// Close releases the file and its decoders.
func (r *Reader) Close() error {
	if pipe, ok := r.closers[0].(*pipeReader); ok {
		_ = pipe.Close() // first, as closing a decoder waits for the read that it has begun
	}
	var problems []error
	for _, c := range slices.Backward(r.closers) {
		problems = append(problems, c.Close())
	}
	return problems[len(problems)-1] // a decoder only repeats what Read has said
}

// stickyReader repeats its error, which bufio would report once and forget.
type stickyReader struct {
	in   io.Reader
	what string // the data that its errors are damage to, if any
	err  error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		if n, s.err = s.in.Read(p); s.what != "" && s.err != nil && s.err != io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			s.err = describeDamage(s.what, s.err)
		}
	}
	return n, s.err
}

// damage is a fault in a container or in compressed data.
type damage struct {
	what  string
	cause error
}

func (d *damage) Error() string {
	if errors.Is(d.cause, io.ErrUnexpectedEOF) {
		return "the " + d.what + " is cut short"
	}
	return fmt.Sprintf("the %s is corrupt: %v", d.what, d.cause)
}

func (d *damage) Unwrap() []error { return []error{ErrDamaged, d.cause} }

// describeDamage leaves alone the errors that are no fault of this data.
func describeDamage(what string, err error) error {
	_, ofTheDisk := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWindow
	case err == nil, ofTheDisk, errors.Is(err, ErrDamaged), errors.Is(err, ErrLimit), errors.Is(err, errXZFilter),
		errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return &damage{what, err}
}
