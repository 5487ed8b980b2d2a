package spool

import (
	"io"
	"os"
)

// Lanes keeps many streams of bytes in one temporary file, with bounded memory.
type Lanes struct {
	file     *os.File
	size     int64
	lanes    []lane
	buffered int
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
