package archive

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"emutrace/pipeline/internal/diag"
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
	if err := r.addDecoders(ctx); err != nil {
		_ = r.Close() // only read from
		return nil, err
	}
	return r, nil
}

// addDecoders stacks one decoder on the reader for each layer of compression.
func (r *Reader) addDecoders(ctx context.Context) error {
	for layers := 0; ; layers++ {
		c := codecOf(r.Head())
		if c == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if layers == maxNesting {
			return errTooDeep
		}
		decoder, err := c.newReader(r.Reader)
		if err != nil {
			return describeDamage(c.name+" data", err)
		}
		r.Compression = cmp.Or(r.Compression, c.name)
		r.closers = append(r.closers, decoder)
		r.Reader = bufio.NewReaderSize(&stickyReader{in: decoder, what: c.name + " data"}, HeadBytes)
	}
}

// Head returns the next [HeadBytes], or as many as there are, without taking them.
func (r *Reader) Head() []byte {
	head, _ := r.Peek(HeadBytes) // an error comes again when it is reached
	return head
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
	for _, decoder := range slices.Backward(r.closers[1:]) {
		_ = decoder.Close() // it only repeats what Read has said
	}
	return r.closers[0].Close()
}

// stickyReader repeats its error, which bufio would report once and forget.
type stickyReader struct {
	in   io.Reader
	what string // the data that its errors are damage to, if any
	err  error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err != nil {
		return 0, s.err
	}
	n, s.err = s.in.Read(p)
	if s.what != "" && failed(s.err) {
		s.err = describeDamage(s.what, s.err)
	}
	return n, s.err
}

// failed is false for a read that has succeeded or reached the proper end.
func failed(err error) bool { return err != nil && err != io.EOF } //nolint:errorlint // a wrapped EOF is no proper end

// isFatal is true of any error but damage, after which what came before is still of use.
func isFatal(err error) bool { return err != nil && !diag.IsDamage(err) }

// cutShort is the error for data of the named kind that ends too soon.
type cutShort string

func (c cutShort) Error() string { return "the " + string(c) + " is cut short" }
func (cutShort) Unwrap() error   { return io.ErrUnexpectedEOF }

// describeDamage makes damage of an error in reading, unless it is no fault of this data.
func describeDamage(what string, err error) error {
	_, ofTheDisk := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return errWindow
	case err == nil, ofTheDisk, diag.IsDamage(err), diag.IsLimit(err), errors.Is(err, errXZFilter),
		errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return diag.Damaged(cutShort(what))
	}
	return diag.Damaged(fmt.Errorf("the %s is corrupt: %w", what, err))
}
