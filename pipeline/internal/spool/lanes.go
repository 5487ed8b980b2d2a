package spool

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
)

// Lanes keeps many streams of bytes in one temporary file, with little memory: the
// buffers, and 16 bytes for each piece of a lane in the file.
type Lanes struct {
	file     *os.File
	size     int64
	lanes    []lane
	buffered int
	encoded  []byte
}

type lane struct {
	pieces []piece
	buffer []byte
}

// piece is a part of a lane in the file.
type piece struct{ offset, size int64 }

// NewLanes returns empty lanes in an empty file.
func NewLanes(file *os.File) *Lanes { return &Lanes{file: file} }

// Len returns one more than the highest lane written to.
func (l *Lanes) Len() int { return len(l.lanes) }

// Append adds bytes to a lane.
func (l *Lanes) Append(number int, data []byte) error {
	for len(l.lanes) <= number {
		l.lanes = append(l.lanes, lane{})
	}
	l.lanes[number].buffer = append(l.lanes[number].buffer, data...)
	l.buffered += len(data)
	// A flush can add a piece to every lane, so many lanes need more room between flushes.
	const leastBuffered, bufferedPerLane = 4 << 20, 512
	if l.buffered < max(leastBuffered, bufferedPerLane*len(l.lanes)) {
		return nil
	}
	return l.Flush()
}

// AppendNumbers adds numbers to a lane, for [ReadNumbers].
func (l *Lanes) AppendNumbers(lane int, numbers ...uint64) error {
	l.encoded = l.encoded[:0]
	for _, n := range numbers {
		l.encoded = binary.AppendUvarint(l.encoded, n)
	}
	return l.Append(lane, l.encoded)
}

// ReadNumbers reads a lane's next numbers. At its end it returns io.EOF.
func ReadNumbers(lane *bufio.Reader, numbers ...*uint64) (err error) {
	for _, n := range numbers {
		*n, err = binary.ReadUvarint(lane)
		if err != nil {
			return err
		}
	}
	return nil
}

// Flush must come between appending and reading.
func (l *Lanes) Flush() error {
	l.buffered = 0
	out := bufio.NewWriterSize(l.file, 1<<16)
	for i := range l.lanes {
		lane := &l.lanes[i]
		if len(lane.buffer) == 0 {
			continue
		}
		n, err := out.Write(lane.buffer)
		if err != nil {
			return err
		}
		lane.pieces = append(lane.pieces, piece{l.size, int64(n)})
		lane.buffer = nil
		l.size += int64(n)
	}
	return out.Flush()
}

// Reader returns a lane's content and size.
func (l *Lanes) Reader(number int) (content io.Reader, size int64) {
	pieces := l.lanes[number].pieces
	for _, p := range pieces {
		size += p.size
	}
	return &laneReader{file: l.file, rest: pieces}, size
}

// laneReader reads pieces in turn. Unlike an io.MultiReader it takes no memory for
// each, which counts when thousands of lanes are read at once.
type laneReader struct {
	file   *os.File
	unread piece // what is left of the current piece
	rest   []piece
}

func (r *laneReader) Read(buffer []byte) (int, error) {
	if r.unread.size == 0 {
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		r.unread = r.rest[0]
		r.rest = r.rest[1:]
	}
	n, err := r.file.ReadAt(buffer[:min(int64(len(buffer)), r.unread.size)], r.unread.offset)
	r.unread.offset += int64(n)
	r.unread.size -= int64(n)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF // the file was cut, which must not pass for the lane's end
	}
	return n, err
}
