package dmtrace

import (
	"io"
	"slices"
	"time"
)

// Layout is a form of file that a [Writer] can write.
type Layout int

// The layouts. Their values are their version numbers.
const (
	// Version2 is the layout of the original q2dm: one clock and a 16-byte header.
	Version2 Layout = 2
	// Version3 has two clocks and a 32-byte header, as Android's own files do.
	Version3 Layout = 3
)

// Spool holds records until the key, which precedes them, is known. An empty
// *os.File will do.
type Spool interface {
	io.ReadSeeker
	io.ReaderAt
	io.WriterAt
}

// Writer writes one trace file: first [Writer.Write] for all records, then
// [Writer.Finish]. Its memory does not grow with their number.
type Writer struct {
	spool      Spool
	layout     Layout
	recordSize int
	spooled    int64
	buffer     []byte
}

// NewWriter returns a Writer that keeps its records in spool.
func NewWriter(spool Spool, layout Layout) *Writer {
	w := &Writer{spool: spool, layout: layout, recordSize: twoClockRecord}
	if layout == Version2 {
		w.recordSize = oneClockRecord
	}
	return w
}

// UseOneClock leaves Wall out of the records, so the key must say which clock Time is. Call it before Write.
func (w *Writer) UseOneClock() { w.recordSize = oneClockRecord }

// Write adds records to the spool. Long slices are fastest.
func (w *Writer) Write(records []Record) error {
	size := len(records) * w.recordSize
	w.buffer = slices.Grow(w.buffer[:0], size)[:size]
	// With a constant size, putRecord needs no checks of bounds.
	buffer := w.buffer
	if w.recordSize == twoClockRecord {
		for i := range records {
			putRecord(buffer[i*twoClockRecord:][:twoClockRecord:twoClockRecord], &records[i])
		}
	} else {
		for i := range records {
			putRecord(buffer[i*oneClockRecord:][:oneClockRecord:oneClockRecord], &records[i])
		}
	}
	n, err := w.spool.WriteAt(w.buffer, w.spooled)
	w.spooled += int64(n)
	return err
}

// Size returns the bytes of all records written so far.
func (w *Writer) Size() int64 { return w.spooled }

// Revise changes every record written so far, in place.
func (w *Writer) Revise(change func(Record) Record) error {
	const recordsAtOnce = 1 << 14
	buffer := make([]byte, recordsAtOnce*w.recordSize)
	for offset := int64(0); offset < w.spooled; offset += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), w.spooled-offset)]
		if n, err := w.spool.ReadAt(buffer, offset); n < len(buffer) {
			return err
		}
		for encoded := range slices.Chunk(buffer, w.recordSize) {
			changed := change(parseRecord(encoded))
			putRecord(encoded, &changed)
		}
		if _, err := w.spool.WriteAt(buffer, offset); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes the whole file to out. The layout decides the key's version.
func (w *Writer) Finish(out io.Writer, key Key, start time.Time) error {
	key.Version = int(w.layout)
	if _, err := out.Write(w.appendHeader(key.text(), start)); err != nil {
		return err
	}
	if _, err := w.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// Between two files, the kernel does the copying.
	_, err := io.Copy(out, w.spool)
	return err
}

func (w *Writer) appendHeader(b []byte, start time.Time) []byte {
	if start.IsZero() {
		start = time.Unix(0, 0)
	}
	b = le.AppendUint16(append(b, magic...), uint16(w.layout))
	if w.layout == Version2 {
		b = le.AppendUint16(b, shortHeader)
		return le.AppendUint64(b, uint64(start.Unix())<<32|uint64(start.Nanosecond()/1000))
	}
	b = le.AppendUint16(b, longHeader)
	b = le.AppendUint64(b, uint64(start.UnixMicro()))
	b = le.AppendUint16(b, uint16(w.recordSize))
	return append(b, make([]byte, longHeader-shortHeader-2)...)
}
