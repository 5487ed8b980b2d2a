// Package text turns bytes into lines, for every format that is text.
//
// A text is UTF-8, or UTF-16 if it starts with a byte order mark. A line ends with
// LF, CRLF or CR, and has at most [MaxLineBytes]. Bytes that are not valid UTF-8
// are passed on as they are. What terminals and web pages add is taken off: colour
// codes, no-break spaces, and a number before each line.
package text

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the limit on a line, without its end.
const MaxLineBytes = 1 << 20

var errLongLine = OverLimit("it is too long", MaxLineBytes, "bytes", "check that it is a text file with line ends")

// Decode returns a text as UTF-8, without its byte order mark.
func Decode(in io.Reader) io.Reader {
	// The decoder asks for only 4 KiB at a time, which is slow on a file.
	return transform.NewReader(bufio.NewReaderSize(in, 64<<10), unicode.BOMOverride(transform.Nop))
}

// Reader reads a text by lines.
type Reader struct {
	in     io.Reader
	err    error // from in
	buffer []byte
	unread []byte // part of buffer
	// noCR counts the bytes at the start of unread that are known to hold no CR, so
	// that a text without any is searched for them only once.
	noCR int

	number int
	end    string
	filled int64

	cleaner *cleaner // nil if lines are true to the bytes
}

// NewReader returns a Reader of a text in any encoding that [Decode] knows. Its lines are clean.
func NewReader(in io.Reader) *Reader { return &Reader{in: Decode(in), cleaner: new(cleaner)} }

// NewUTF8Reader returns a Reader that does not decode, so that [Reader.Offset] and
// [Reader.Rest] are true to the bytes of in.
func NewUTF8Reader(in io.Reader) *Reader { return &Reader{in: in} }

// Next returns the next line without its end, or [io.EOF] after the last. The line
// is valid until the next call. If reading fails, the line that it cut is not
// returned. An error does not name its line; [Reader.Number] does.
func (r *Reader) Next() ([]byte, error) {
	r.number++
	for {
		before := r.end
		line, err := r.next()
		// A terminal's log has returns that end no line: before an LF that has one already, and before it erases a line.
		isStray := before == "\r" && r.end == "\r\n" || r.end == "\r" && before != "" && before != "\r"
		if err != nil || len(line) > 0 || !isStray || r.cleaner == nil {
			return line, err
		}
		r.end = "\n"
	}
}

func (r *Reader) next() ([]byte, error) {
	for searched := 0; ; r.fill() {
		length, end := r.findEnd(searched)
		switch {
		case length > MaxLineBytes:
			return nil, errLongLine
		case end != "" || r.err == io.EOF && length > 0: //nolint:errorlint // a wrapped EOF is no proper end
			line := r.unread[:length:length]
			r.unread = r.unread[length+len(end):]
			r.noCR = max(r.noCR-length-len(end), 0)
			r.end = end
			// Files joined with cat have a byte order mark in the middle.
			const mark = "\ufeff"
			if len(line) >= len(mark) && string(line[:len(mark)]) == mark {
				line = line[len(mark):]
			}
			if r.cleaner != nil && r.cleaner.hasWork {
				line = r.cleaner.clean(line)
			}
			return line, nil
		case r.err != nil:
			return nil, r.err
		}
		searched = length
	}
}

// findEnd returns the length of the first unread line and its end, which is "" if
// more input is needed to tell. The first searched bytes are known to hold no end.
func (r *Reader) findEnd(searched int) (length int, end string) {
	if r.noCR < len(r.unread) && r.unread[r.noCR] != '\r' {
		before, _, _ := bytes.Cut(r.unread[r.noCR:], []byte("\r"))
		r.noCR += len(before)
	}
	if i := bytes.IndexByte(r.unread[searched:r.noCR], '\n'); i >= 0 {
		return searched + i, "\n"
	}
	switch rest := r.unread[r.noCR:]; {
	case len(rest) > 1 && rest[1] == '\n':
		return r.noCR, "\r\n"
	case len(rest) > 1 || len(rest) == 1 && r.err != nil:
		return r.noCR, "\r"
	}
	return r.noCR, ""
}

// fill reads more input. The buffer starts small, as many texts are short.
func (r *Reader) fill() {
	const smallest, largest = 4 << 10, MaxLineBytes + len("\r\n")
	if len(r.buffer) < largest && r.filled >= int64(len(r.buffer)) {
		r.buffer = make([]byte, min(max(2*len(r.buffer), smallest), largest))
	}
	kept := copy(r.buffer, r.unread)
	isFirst := r.filled == 0
	n, err := r.in.Read(r.buffer[kept:])
	r.unread = r.buffer[:kept+n]
	r.filled += int64(n)
	r.err = err
	if r.cleaner != nil {
		r.cleaner.lookAt(r.unread, isFirst)
	}
}

// Number returns the number, from 1, of the line that the last call of
// [Reader.Next] returned or tried to read.
func (r *Reader) Number() int { return r.number }

// End returns the end of the line last returned: "\n", "\r\n", "\r", or "" if the
// text stops without one.
func (r *Reader) End() string { return r.end }

// Offset returns how many bytes of UTF-8 the lines so far took, with their ends.
func (r *Reader) Offset() int64 { return r.filled - int64(len(r.unread)) }

// Rest returns all that follows the lines so far. The Reader must not be used again.
func (r *Reader) Rest() io.Reader { return io.MultiReader(bytes.NewReader(r.unread), r.in) }
