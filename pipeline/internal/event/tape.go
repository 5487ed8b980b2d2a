package event

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
)

// Tape keeps events for a later pass, in about 4 bytes each and without their rules. What exceeds its buffer
// goes to a temporary file.
type Tape struct {
	// NewFile is called at most once. Closing the file is up to the caller.
	NewFile func() (*os.File, error)

	file   *os.File
	buffer []byte
}

const (
	tapeBuffer = 1 << 20
	// A batch on the tape starts with its numbers of events and of bytes.
	tapeHeader = 8
	// An event starts with a number that holds its method, these flags and its action.
	actionBits    = 3
	changesThread = 1 << actionBits
	changesLag    = 2 << actionBits // the lag is how far thread time is behind wall time
	methodShift   = actionBits + 2
)

// Write adds a batch to the tape.
func (t *Tape) Write(batch []Event) error {
	start := len(t.buffer)
	t.buffer = append(t.buffer, make([]byte, tapeHeader)...)
	b := t.buffer
	var thread ThreadID
	var wall, lag uint64
	for i := range batch {
		e := &batch[i]
		head := uint64(e.Method)<<methodShift | uint64(e.Action)
		if e.Thread != thread {
			head |= changesThread
		}
		if e.Wall-e.CPU != lag {
			head |= changesLag
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, head), e.Wall-wall)
		thread, wall, lag = e.Thread, e.Wall, e.Wall-e.CPU
		if head&changesThread != 0 {
			b = binary.AppendUvarint(b, uint64(thread))
		}
		if head&changesLag != 0 {
			b = binary.AppendUvarint(b, lag)
		}
	}
	binary.LittleEndian.PutUint32(b[start:], uint32(len(batch)))
	binary.LittleEndian.PutUint32(b[start+4:], uint32(len(b)-start-tapeHeader))
	t.buffer = b
	if len(b) < tapeBuffer {
		return nil
	}
	return t.spill()
}

func (t *Tape) spill() (err error) {
	if t.file == nil {
		t.file, err = t.NewFile()
		if err != nil {
			return err
		}
	}
	_, err = t.file.Write(t.buffer)
	t.buffer = t.buffer[:0]
	return err
}

// Close does nothing, and makes a Tape a [Sink].
func (t *Tape) Close() error { return nil }

// Play gives write the batches as they were written. It may change a batch, but must not keep it.
func (t *Tape) Play(write func([]Event) error) error {
	var in io.Reader = bytes.NewReader(t.buffer)
	if t.file != nil {
		in = io.MultiReader(bufio.NewReaderSize(io.NewSectionReader(t.file, 0, 1<<62), tapeBuffer/4), in)
	}
	var header [tapeHeader]byte
	var encoded []byte
	var batch []Event
	for {
		_, err := io.ReadFull(in, header[:])
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		events, size := int(binary.LittleEndian.Uint32(header[:])), int(binary.LittleEndian.Uint32(header[4:]))
		encoded = slices.Grow(encoded[:0], size)[:size]
		if _, err := io.ReadFull(in, encoded); err != nil {
			return err
		}
		batch = slices.Grow(batch[:0], events)[:events]
		decodeTape(batch, encoded)
		if err := write(batch); err != nil {
			return err
		}
	}
}

func decodeTape(batch []Event, encoded []byte) {
	var head, step, thread, wall, lag uint64
	at := 0
	for i := range batch {
		head, at = uvarintAt(encoded, at)
		step, at = uvarintAt(encoded, at)
		if head&changesThread != 0 {
			thread, at = uvarintAt(encoded, at)
		}
		if head&changesLag != 0 {
			lag, at = uvarintAt(encoded, at)
		}
		wall += step
		e := &batch[i]
		e.Wall, e.CPU = wall, wall-lag
		e.Method, e.Thread = MethodID(head>>methodShift), ThreadID(thread)
		e.Action, e.Rule = Action(head&(1<<actionBits-1)), 0
	}
}

// uvarintAt trusts its input, which makes it small enough to be inlined.
func uvarintAt(b []byte, at int) (value uint64, next int) {
	for shift := 0; ; shift += 7 {
		c := b[at]
		at++
		value |= uint64(c&0x7f) << (shift & 63)
		if c < 0x80 {
			return value, at
		}
	}
}
