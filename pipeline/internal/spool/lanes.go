package spool

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
)

// Lanes keeps many streams of bytes in one temporary file, with bounded memory.
type Lanes struct {
	file     *os.File
	size     int64
	lanes    []lane
	buffered int
	encoded  []byte
}

type lane struct {
	pieces [][2]int64 // offset and size in the file
	buffer []byte
}

// NewLanes returns empty lanes in an empty file.
func NewLanes(file *os.File) *Lanes { return &Lanes{file: file} }

// Len returns one more than the highest lane written to.
func (l *Lanes) Len() int { return len(l.lanes) }

// Append adds bytes to a lane.
func (l *Lanes) Append(number int, data []byte) error {
	const bufferBytes = 4 << 20
	for len(l.lanes) <= number {
		l.lanes = append(l.lanes, lane{})
	}
	l.lanes[number].buffer = append(l.lanes[number].buffer, data...)
	if l.buffered += len(data); l.buffered < bufferBytes {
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
		if *n, err = binary.ReadUvarint(lane); err != nil {
			return err
		}
	}
	return nil
}

// Flush must come between appending and reading.
func (l *Lanes) Flush() error {
	l.buffered = 0
	for i := range l.lanes {
		if lane := &l.lanes[i]; len(lane.buffer) > 0 {
			n, err := l.file.Write(lane.buffer)
			if err != nil {
				return err
			}
			lane.pieces, lane.buffer = append(lane.pieces, [2]int64{l.size, int64(n)}), nil
			l.size += int64(n)
		}
	}
	return nil
}

// Reader returns a lane's content and size.
func (l *Lanes) Reader(number int) (content io.Reader, size int64) {
	var pieces []io.Reader
	for _, piece := range l.lanes[number].pieces {
		pieces, size = append(pieces, io.NewSectionReader(l.file, piece[0], piece[1])), size+piece[1]
	}
	return io.MultiReader(pieces...), size
}
