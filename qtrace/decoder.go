package qtrace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
)

// A buffer holds the longest string, and stays within a core's own cache.
const bufferBytes = maxStringBytes

// decoder reads fields from a stream. Its first error sticks and later reads
// give zero, so a record is decoded in a straight line and checked once.
type decoder struct {
	stream       Stream
	file         io.ReadCloser
	buffer       []byte // what has been read; buffer[next:] is not yet decoded
	next         int
	bufferOffset int64
	recordOffset int64
	readErr      error
	err          error
}

func newDecoder(s Stream, file io.ReadCloser) *decoder {
	return &decoder{stream: s, file: file, buffer: make([]byte, 0, bufferBytes)}
}

func (d *decoder) beginRecord() { d.recordOffset = d.bufferOffset + int64(d.next) }

func (d *decoder) fail(kind error, detail string) {
	if d.err == nil {
		d.err = &StreamError{Stream: d.stream, Offset: d.recordOffset, Err: kind, Detail: detail}
	}
}

// has reports whether n more bytes exist, and buffers them if so.
func (d *decoder) has(n int) bool {
	for len(d.buffer)-d.next < n {
		if d.readErr != nil {
			return false
		}
		kept := copy(d.buffer[:cap(d.buffer)], d.buffer[d.next:])
		d.bufferOffset += int64(d.next)
		var read int
		read, d.readErr = d.file.Read(d.buffer[kept:cap(d.buffer)])
		d.buffer = d.buffer[:kept+read]
		d.next = 0
	}
	return true
}

// failRead records why has returned false.
func (d *decoder) failRead() {
	d.recordOffset = d.bufferOffset + int64(len(d.buffer))
	switch {
	case errors.Is(d.readErr, io.EOF):
		d.fail(ErrCutShort, "was the emulator killed?")
	case errors.Is(d.readErr, io.ErrUnexpectedEOF):
		d.fail(ErrCutShort, d.readErr.Error())
	default:
		d.fail(d.readErr, "")
	}
}

// take returns the next n bytes, valid until the next read, or nil.
func (d *decoder) take(n int) []byte {
	if d.err != nil {
		return nil
	}
	if !d.has(n) {
		d.failRead()
		return nil
	}
	d.next += n
	return d.buffer[d.next-n : d.next]
}

func (d *decoder) varint() (value uint64, length int) {
	if rest := d.buffer[d.next:]; len(rest) >= 8 && rest[0] < wideVarintTag {
		word := binary.BigEndian.Uint64(rest)
		length = bits.LeadingZeros64(^word) + 1
		d.next += length
		return word << (length & 63) >> ((64 - 7*length) & 63), length
	}
	if !d.has(1) {
		d.failRead()
		return 0, 1
	}
	first := d.buffer[d.next]
	length = varintLength(first)
	if length == 0 {
		d.fail(ErrCorrupt, fmt.Sprintf("no number starts with byte %#x", first))
	}
	encoded := d.take(length)
	if encoded == nil {
		return 0, 1
	}
	return varintValue(encoded), length
}

func (d *decoder) unsigned() uint64 {
	value, _ := d.varint()
	return value
}

func (d *decoder) signed() int32 {
	value, length := d.varint()
	if length > 5 {
		d.fail(ErrCorrupt, "a signed number is longer than 5 bytes")
	}
	return signExtend(value, length)
}

func (d *decoder) word() uint32 {
	value := d.unsigned()
	// Some emulators widen addresses as signed numbers.
	if value > math.MaxUint32 && value != uint64(int32(value)) {
		d.fail(ErrCorrupt, fmt.Sprintf("%#x does not fit in 32 bits", value))
	}
	return uint32(value)
}

// count reads a number that sizes something, and refuses one above limit.
func (d *decoder) count(what string, limit uint64) int {
	value := d.unsigned()
	if value > limit {
		d.fail(ErrLimit, fmt.Sprintf("%s is %d; the limit is %d; the stream is likely corrupt", what, value, limit))
	}
	if d.err != nil {
		return 0
	}
	return int(value)
}

func (d *decoder) text() string {
	return string(d.take(d.count("string length", maxStringBytes)))
}

// later adds a delta to a time or an index, which must stay far from wrapping.
func (d *decoder) later(base, delta uint64) uint64 {
	if delta > maxTime || base+delta > maxTime {
		d.fail(ErrCorrupt, "time passes 2^62 cycles")
	}
	return base + delta
}

// end finishes a stream at its end marker. Only zeros may follow: anything else
// means that damage made the marker, and that records would be lost unnoticed.
func (d *decoder) end() {
	for d.err == nil && d.has(1) {
		if len(bytes.TrimLeft(d.take(len(d.buffer)-d.next), "\x00")) > 0 {
			d.fail(ErrCorrupt, "data follows the end marker")
		} else if d.bufferOffset-d.recordOffset > maxPaddingBytes {
			const detail = "too many zeros follow the end marker; the limit is %d; cut them off"
			d.fail(ErrLimit, fmt.Sprintf(detail, maxPaddingBytes))
		}
	}
	if !errors.Is(d.readErr, io.EOF) {
		d.failRead()
	}
	if d.err == nil {
		d.err = io.EOF
	}
}
