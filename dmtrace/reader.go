package dmtrace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"emutrace/symbols/text"
)

const streamingFlag = 0xF0

// ErrCutShort is wrapped by the error for a file that ends inside a record.
// Everything before that has been read.
var ErrCutShort = errors.New("cut short")

// Header is what the binary part of a file says of itself.
type Header struct {
	Version   int  // 1, 2 or 3
	Streaming bool // names come between the records, and the key last if at all
	TwoClocks bool
	// Start counts from the Unix epoch, or in ART's files from the device's boot.
	Start time.Time
	// Emulated means that the file has q2dm's header, so its times are cycles.
	Emulated bool
}

// Reader reads files of versions 1, 2 and 3, streaming or not.
type Reader struct {
	Header Header
	// Key grows as a streaming file is read, and is complete at its end.
	Key Key

	in                *bufio.Reader
	ready             []byte // whole records that have been taken from in, and are yet to be read
	offset            int64
	keyBytes          int64
	recordSize        int
	defined           map[uint32]bool // the methods of a streaming file so far
	threadAt          map[int]int     // where in Key.Threads each of its threads is
	summaryHasMethods bool
}

// NewReader reads the key, if it comes first, and the header. For a split pair,
// give it the .key file and then the .data file as one.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(in, bufferBytes), defined: map[uint32]bool{}, threadAt: map[int]int{}}
	if start, _ := r.in.Peek(len(magic)); string(start) != magic {
		lines := text.NewUTF8Reader(r.in)
		key, err := parseKey(lines)
		if err != nil {
			return nil, err
		}
		r.Key = key
		r.in = bufio.NewReaderSize(lines.Rest(), bufferBytes)
		r.keyBytes = lines.Offset()
		r.offset = r.keyBytes
	}
	return r, r.readHeader()
}

// take returns the next n bytes, valid until the next read.
func (r *Reader) take(n int) ([]byte, error) {
	b, err := r.in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w at byte %d", ErrCutShort, r.offset+int64(len(b)))
	}
	if err == nil {
		r.offset += int64(n)
		_, err = r.in.Discard(n)
	}
	return b, err
}

func (r *Reader) readHeader() error {
	b, err := r.take(shortHeader)
	if len(b) == 0 && errors.Is(err, ErrCutShort) {
		return errors.New("it is only the key of a trace; its .data file should lie beside it")
	}
	if err != nil {
		return err
	}
	version := int(le.Uint16(b[4:]))
	length := int(le.Uint16(b[6:]))
	start := le.Uint64(b[8:])
	h := &r.Header
	h.Streaming = version&^0xF == streamingFlag
	h.Version = version &^ streamingFlag
	switch {
	case string(b[:4]) != magic:
		return fmt.Errorf("no %s header follows the key at byte %d; was the file saved as text?", magic, r.keyBytes)
	case h.Version == 4 || h.Version == 5:
		return fmt.Errorf("it is in ART's compact format (version %#x), which this package does not read; "+
			"Perfetto opens it, and emutrace convert makes version 3 of it", version)
	case h.Version < 1 || h.Version > 3 || h.Streaming && h.Version == 1 || !h.Streaming && version != h.Version:
		return fmt.Errorf("unknown .trace version %#x; 1, 2, 3, 0xf2 and 0xf3 can be read", version)
	case !h.Streaming && r.keyBytes == 0:
		return errors.New("it is only the data of a trace; its .key file should lie beside it")
	case length < shortHeader || h.Version == 3 && length < shortHeader+2:
		return fmt.Errorf("its header claims a length of only %d bytes", length)
	}
	h.Start = time.UnixMicro(int64(start)).UTC()
	h.Emulated = length == shortHeader
	if h.Emulated {
		h.Start = time.Unix(int64(start>>32), int64(uint32(start))*1000).UTC()
	}
	b, err = r.take(length - shortHeader)
	if err != nil {
		return err
	}
	switch h.Version {
	case 1:
		r.recordSize = oneClockRecord - 1 // its thread id is one byte
	case 2:
		r.recordSize = oneClockRecord
	case 3:
		r.recordSize = int(le.Uint16(b))
		if r.recordSize < oneClockRecord {
			return fmt.Errorf("its header claims records of only %d bytes", r.recordSize)
		}
	}
	h.TwoClocks = r.recordSize >= twoClockRecord
	if h.Streaming {
		r.Key.Version = h.Version
	}
	return nil
}

// Read returns the next record, or io.EOF after the last.
func (r *Reader) Read() (Record, error) {
	if len(r.ready) == 0 && !r.Header.Streaming && r.Header.Version > 1 {
		r.ready, _ = r.take(r.in.Buffered() / r.recordSize * r.recordSize) // they are there
	}
	if len(r.ready) == 0 {
		return r.readSlowly()
	}
	record := parseRecord(r.ready[:r.recordSize])
	r.ready = r.ready[r.recordSize:]
	if record.Action > Unwind {
		return Record{}, r.errAction()
	}
	return record, nil
}

// errAction is for the record that has just been read.
func (r *Reader) errAction() error {
	start := r.offset - int64(len(r.ready)+r.recordSize)
	return CorruptError(fmt.Sprintf("the record at byte %d has action 3, which no VM writes", start))
}

func (r *Reader) readSlowly() (Record, error) {
	for {
		next, err := r.next()
		if err != nil {
			return Record{}, err
		}
		if next.code != recordItem {
			continue
		}
		b := next.bytes
		if r.Header.Version == 1 {
			b = append([]byte{b[0], 0}, b[1:]...)
		}
		record := parseRecord(b)
		if record.Action > Unwind {
			return Record{}, r.errAction()
		}
		return record, nil
	}
}

// The items of a streaming file.
const (
	recordItem = iota
	methodItem
	threadItem
	summaryItem
)

// item is a record or a definition. Its bytes are valid until the next read.
type item struct {
	code   byte
	bytes  []byte // all of it, unless it is the summary
	method uint32 // of a method item
}

func (r *Reader) next() (item, error) {
	start, err := r.in.Peek(2)
	if len(start) == 0 && errors.Is(err, io.EOF) {
		return item{}, io.EOF
	}
	if !r.Header.Streaming || err != nil || le.Uint16(start) != 0 {
		b, err := r.take(r.recordSize)
		return item{bytes: b}, err
	}
	// The shortest item that can follow is a thread with an empty name.
	const prefix = 7
	b, err := r.in.Peek(prefix)
	if err != nil {
		_, err = r.take(prefix)
		return item{}, err
	}
	switch b[2] {
	case methodItem:
		return r.readMethodItem(5 + int(le.Uint16(b[3:])))
	case threadItem:
		b, err = r.take(prefix + int(le.Uint16(b[5:])))
		if err == nil {
			r.defineThread(Thread{int(le.Uint16(b[3:])), string(b[prefix:])})
		}
		return item{code: threadItem, bytes: b}, err
	case summaryItem:
		size := int64(le.Uint32(b[3:]))
		_, _ = r.take(prefix) // peeked already
		return item{code: summaryItem}, r.readSummary(size)
	}
	return item{}, CorruptError(fmt.Sprintf("unknown item %d at byte %d", b[2], r.offset))
}

func (r *Reader) readMethodItem(size int) (item, error) {
	b, err := r.take(size)
	if err != nil {
		return item{}, err
	}
	method, err := parseMethod(string(bytes.TrimRight(b[5:], "\n")))
	r.keyBytes += int64(size)
	if err := cmp.Or(checkKeySize(len(r.Key.Methods)+1, r.keyBytes), err); err != nil {
		return item{}, fmt.Errorf("the item at byte %d: %w", r.offset-int64(size), err)
	}
	r.defineMethod(method)
	return item{code: methodItem, bytes: b, method: method.ID}, nil
}

func (r *Reader) defineMethod(m Method) {
	if !r.defined[m.ID] {
		r.defined[m.ID] = true
		r.Key.Methods = append(r.Key.Methods, m)
	}
}

func (r *Reader) defineThread(t Thread) {
	if i, known := r.threadAt[t.ID]; known {
		r.Key.Threads[i] = t
	} else {
		r.threadAt[t.ID] = len(r.Key.Threads)
		r.Key.Threads = append(r.Key.Threads, t)
	}
}

func (r *Reader) readSummary(size int64) error {
	var content bytes.Buffer
	n, err := io.CopyN(&content, r.in, min(size, maxKeyBytes+1))
	r.offset += n
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w at byte %d", ErrCutShort, r.offset)
	}
	if err != nil {
		return err
	}
	summary, err := parseKey(text.NewUTF8Reader(&content))
	if err != nil {
		return fmt.Errorf("the summary: %w", err)
	}
	r.Key.Options = summary.Options
	r.summaryHasMethods = len(summary.Methods) > 0
	for _, t := range summary.Threads {
		r.defineThread(t)
	}
	for _, m := range summary.Methods {
		r.defineMethod(m)
	}
	return nil
}
