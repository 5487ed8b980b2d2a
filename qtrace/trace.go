package qtrace

import (
	"errors"
	"io"
	"io/fs"
)

// Stream is the name of one file in a trace directory.
type Stream string

// The streams that call stacks are rebuilt from.
const (
	StaticStream    Stream = "qtrace.static"
	RunStream       Stream = "qtrace.bb"
	ExceptionStream Stream = "qtrace.exc"
	ProcessStream   Stream = "qtrace.pid"
	MethodStream    Stream = "qtrace.method"
	DexlistStream   Stream = "qtrace.dexlist"
)

// Trace is a trace directory whose header has been read.
type Trace struct {
	Header Header
	dir    fs.FS
}

// Open reads the header of the trace at the root of dir.
func Open(dir fs.FS) (*Trace, error) {
	t := &Trace{dir: dir}
	d, err := t.open(StaticStream)
	if err != nil {
		return nil, err
	}
	t.Header = decodeHeader(d)
	return t, errors.Join(d.err, d.file.Close())
}

// Has reports whether the directory holds the stream.
func (t *Trace) Has(s Stream) bool {
	_, err := fs.Stat(t.dir, string(s))
	return !errors.Is(err, fs.ErrNotExist)
}

func (t *Trace) open(s Stream) (*decoder, error) {
	file, err := t.dir.Open(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrMissing
	}
	if err != nil {
		return nil, &StreamError{Stream: s, Err: err}
	}
	return newDecoder(s, file), nil
}

// Record is what a stream is made of.
type Record interface {
	Block | Run | Exception | ProcessRecord | MethodRecord
	String() string
}

// Reader decodes the records of one stream in order.
type Reader[R Record] struct {
	d *decoder
	// advance replaces the previous record, which deltas refer to, with the next.
	advance func(*decoder, *R)
	record  R
}

func newReader[R Record](t *Trace, s Stream, advance func(*decoder, *R)) (*Reader[R], error) {
	d, err := t.open(s)
	if err != nil {
		return nil, err
	}
	return &Reader[R]{d: d, advance: advance}, nil
}

// Next returns the next record, or io.EOF at the stream's proper end. After an
// error it keeps returning that error.
func (r *Reader[R]) Next() (R, error) {
	record, err := r.NextInPlace()
	if err != nil {
		var none R
		return none, err
	}
	return *record, nil
}

// NextInPlace is a faster Next. Its record is valid until the next is read, and must not be changed.
func (r *Reader[R]) NextInPlace() (*R, error) {
	if r.d.err == nil {
		r.d.beginRecord()
		r.advance(r.d, &r.record)
	}
	return &r.record, r.d.err
}

// Each calls visit for every remaining record and closes the reader. It stops
// at the first error, from the stream or from visit.
func (r *Reader[R]) Each(visit func(R) error) error {
	defer r.Close()
	for {
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
}

// Offset returns the byte offset of the record that Next last returned.
func (r *Reader[R]) Offset() int64 { return r.d.recordOffset }

// Close releases the stream's file.
func (r *Reader[R]) Close() error { return r.d.file.Close() }
