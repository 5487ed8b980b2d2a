package hprof

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"emutrace/pipeline/internal/diag"
)

// records steps through a binary file. It keeps its first error, and from then on
// every field is zero.
type records struct {
	Header
	in     *bufio.Reader
	offset int64
	err    error

	tag        Tag
	micros     uint32 // since the header's date
	start, end int64  // of the current record, with its header
}

func openRecords(in io.Reader) (*records, error) {
	const longestText = 64
	r := &records{in: bufio.NewReaderSize(in, 1<<16)}
	head, _ := r.in.Peek(longestText) // an error recurs when the bytes are read
	text, _, _ := bytes.Cut(head, []byte{0})
	r.Version = string(bytes.TrimPrefix(text, []byte(magic)))
	r.end = int64(len(text)) + 1 + 4 + 8
	r.skip(int64(len(text)) + 1)
	r.IDSize = int(r.u4())
	r.Date = time.UnixMilli(int64(be.Uint64(r.take(8)))).UTC()
	switch {
	case r.err != nil:
		return nil, r.err
	case r.Version != "1.0.1" && r.Version != "1.0.2" && r.Version != "1.0.3":
		return nil, fmt.Errorf("unknown hprof version %q; 1.0.1 to 1.0.3 can be read", r.Version)
	case r.IDSize != 4 && r.IDSize != 8:
		return nil, fmt.Errorf("corrupt header: its ids have %d bytes, not 4 or 8", r.IDSize)
	}
	return r, nil
}

// next skips what is left of a record, and checks the size of the next.
func (r *records) next() bool {
	r.skip(r.left())
	if _, err := r.in.Peek(1); r.err != nil || err == io.EOF {
		return false
	}
	r.start, r.end = r.offset, r.offset+recordHeaderBytes
	r.tag = Tag(r.u1())
	r.micros = r.u4()
	length := int64(r.u4())
	r.end += length
	layout, known := layouts[r.tag]
	fixed, item := layout.fixed.in(r.IDSize), layout.item.in(r.IDSize)
	if r.tag == 0 {
		r.corrupt("a record has tag 0")
	} else if !known {
		return r.err == nil
	}
	want := fixed
	if layout.counted {
		if head, err := r.in.Peek(int(fixed)); err != nil {
			r.stop(err)
		} else {
			want += item * int64(be.Uint32(head[fixed-4:]))
		}
	}
	if openEnded := item > 0 && !layout.counted; length < want || length > want && !openEnded {
		r.corrupt(fmt.Sprintf("a %v record has %d bytes, not %d", r.tag, length, want))
	}
	return r.err == nil
}

func (r *records) left() int64 { return r.end - r.offset }

func (r *records) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *records) corrupt(detail string) {
	r.fail(diag.Damaged(fmt.Errorf("corrupt at byte %d (%s)", r.start, detail)))
}

func (r *records) stop(err error) {
	if err == io.EOF { //nolint:errorlint // a wrapped one has its own wording
		err = diag.Damaged(fmt.Errorf("cut short in the record at byte %d", r.start))
	}
	r.fail(err)
}

func (r *records) has(n int64) bool {
	if n > r.left() {
		r.corrupt(fmt.Sprintf("something in a %v record reaches past its end", r.tag))
	}
	return r.err == nil
}

func (r *records) skip(n int64) {
	for r.has(n) && n > 0 {
		skipped, err := r.in.Discard(int(min(n, 1<<30)))
		r.offset += int64(skipped)
		n -= int64(skipped)
		if err != nil {
			r.stop(err)
		}
	}
}

// take returns a field of at most 8 bytes, which is valid until the next.
func (r *records) take(n int) []byte {
	field, err := r.in.Peek(n)
	if err != nil {
		r.stop(err)
	}
	r.skip(int64(n))
	if r.err != nil {
		return make([]byte, n)
	}
	return field
}

func (r *records) u1() byte   { return r.take(1)[0] }
func (r *records) u2() uint16 { return be.Uint16(r.take(2)) }
func (r *records) u4() uint32 { return be.Uint32(r.take(4)) }

func (r *records) id() ID {
	if r.IDSize == 4 {
		return ID(r.u4())
	}
	return ID(be.Uint64(r.take(8)))
}

// copyTo passes on the next bytes of the record.
func (r *records) copyTo(w io.Writer, n int64) {
	if !r.has(n) {
		return
	}
	copied, err := io.CopyN(w, r.in, n)
	r.offset += copied
	if err != nil {
		r.stop(err)
	}
}

// rest returns what is left of the record. It allocates for the bytes that arrive, not the declared length.
func (r *records) rest(limit int64) []byte {
	if r.left() > limit {
		what := fmt.Sprintf("the %v record at byte %d is too long", r.tag, r.start)
		r.fail(diag.OverLimit(what, limit, "bytes", "the file is likely corrupt, so make it again"))
	}
	if n := r.left(); n <= int64(r.in.Buffered()) {
		body, _ := r.in.Peek(int(n)) // it is all there
		r.skip(n)
		return bytes.Clone(body)
	}
	var body bytes.Buffer
	r.copyTo(&body, r.left())
	return body.Bytes()
}

// restOr returns what is left of the record, or fallback if that cannot be read.
func (r *records) restOr(fallback []byte) []byte {
	body := r.rest(maxKeptBytes)
	if r.err != nil {
		return fallback
	}
	return body
}

// ErrNoSamples is the refusal to make a profile of a file that has none.
var ErrNoSamples = errors.New("it holds no CPU samples; 'emutrace info' shows what it does hold")
