package tracefile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

var le = binary.LittleEndian

// The packets of ART's compact format, which follow a 32-byte header. A block has one thread's events as LEB128
// differences. Layout A is of Android 15 as first released, B of Android 15 QPR1 to 16, and C of Android 17.
const (
	threadPacket = iota
	methodPacket
	blockPacket
	summaryPacket
)

const (
	compactHeaderBytes = 32
	streamingFlag      = 0xF0
	// A compact file names all methods of the classes that were loaded, so it has the limits of a key.
	maxCompactMethods   = 1 << 20
	maxCompactNameBytes = 1 << 27
)

// ErrLayoutA is the refusal of the first form of the compact format, whose large blocks have no known end.
var ErrLayoutA = errors.New("it is in layout A of ART's compact format, from the first Android 15, " +
	"which cannot be read; record again without --profiler-output-version 2, or on a later Android")

// IsCompact reports whether a file starts as ART's compact format does in layouts B and C.
func IsCompact(head []byte) bool {
	if len(head) < 6 || !bytes.HasPrefix(head, []byte("SLOW")) {
		return false
	}
	version := le.Uint16(head[4:])
	return version == 4 || version == 5 || version == streamingFlag|4 || version == streamingFlag|5
}

// StartsAsLayoutA reports whether a file starts as layout A does when it is not streamed.
func StartsAsLayoutA(head []byte) bool {
	return bytes.HasPrefix(head, []byte("*version\n4\n")) || bytes.HasPrefix(head, []byte("*version\n5\n"))
}

// compactReader reads the packets of a compact file. It numbers threads and methods as it meets them, so two
// readings of a file agree.
type compactReader struct {
	header dmtrace.Header
	// key has a line for each thread and method so far. A method's id is four times its index.
	key                      dmtrace.Key
	start, startTicks, ticks uint64 // ticks is the rate a second, which only layout C has
	hasSummary               bool

	in        *bufio.Reader
	offset    int64
	nameBytes int
	threads   map[uint32]uint16
	methods   map[uint64]uint32
	depths    []int // of each thread's stack, in layout C
	block     block
	sawBlock  bool
	records   []compactRecord
}

func newCompactReader(file io.Reader) (*compactReader, error) {
	// The buffer holds the longest name.
	const bufferBytes = 1 << 17
	c := &compactReader{
		in: bufio.NewReaderSize(file, bufferBytes), threads: map[uint32]uint16{}, methods: map[uint64]uint32{},
	}
	b, err := c.take(compactHeaderBytes)
	if err != nil {
		return nil, err
	}
	version := int(b[4] &^ streamingFlag)
	c.header = dmtrace.Header{Version: version, Streaming: b[4]&streamingFlag != 0, TwoClocks: version == 5}
	c.key.Version = version
	c.start, c.startTicks, c.ticks = le.Uint64(b[6:]), le.Uint64(b[14:]), le.Uint64(b[22:])
	return c, nil
}

func (c *compactReader) isLayoutC() bool { return c.ticks != 0 }

// take returns the next n bytes, valid until the next read.
func (c *compactReader) take(n int) ([]byte, error) {
	b, err := c.in.Peek(n)
	if err != nil {
		return nil, c.markCut(err, len(b))
	}
	c.skip(n)
	return b, nil
}

// skip passes bytes that have been peeked at.
func (c *compactReader) skip(n int) {
	c.offset += int64(n)
	_, _ = c.in.Discard(n)
}

func (c *compactReader) markCut(err error, left int) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w at byte %d", dmtrace.ErrCutShort, c.offset+int64(left))
	}
	return err
}

// takeText reads an id of some bytes, a length, and that much text.
func (c *compactReader) takeText(idBytes int) (id uint64, text string, err error) {
	b, err := c.take(idBytes + 2)
	if err != nil {
		return 0, "", err
	}
	var padded [8]byte
	copy(padded[:], b[:idBytes])
	b, err = c.take(int(le.Uint16(b[idBytes:])))
	c.nameBytes += len(b)
	if c.nameBytes > maxCompactNameBytes {
		err = diag.OverLimit("the names are too long", maxCompactNameBytes, "bytes", "trace fewer functions")
	}
	return le.Uint64(padded[:]), string(b), err
}

// next returns some records, valid until the next call. They are sound also if an error comes with them, which is
// io.EOF at the end of a whole packet.
func (c *compactReader) next() ([]compactRecord, error) {
	c.records = c.records[:0]
	for c.block.left == 0 {
		if err := c.readPacket(); err != nil {
			return nil, err
		}
	}
	err := c.readEvents()
	return c.records, err
}

func (c *compactReader) readPacket() error {
	kind, err := c.in.ReadByte()
	if err != nil {
		return err
	}
	c.offset++
	switch kind {
	case threadPacket:
		return c.readThread()
	case methodPacket:
		return c.readMethod()
	case blockPacket:
		return c.beginBlock()
	case summaryPacket:
		return c.readSummary()
	}
	return dmtrace.CorruptError(fmt.Sprintf("unknown packet %d at byte %d", kind, c.offset-1))
}

func (c *compactReader) readThread() error {
	id, name, err := c.takeText(4)
	if err != nil {
		return err
	}
	thread, err := c.thread(uint32(id))
	if err == nil {
		c.key.Threads[thread].Name = name
	}
	return err
}

func (c *compactReader) readMethod() error {
	address, text, err := c.takeText(8)
	if err != nil {
		return err
	}
	id, err := c.method(address)
	if err != nil {
		return err
	}
	fields := append(strings.Split(strings.TrimSuffix(text, "\n"), "\t"), "", "", "", "")
	c.key.Methods[id/4] = dmtrace.Method{
		ID: id, Class: fields[0], Name: fields[1], Signature: fields[2], Source: fields[3], Line: fields[4],
	}
	return nil
}

func (c *compactReader) readSummary() error {
	_, text, err := c.takeText(0)
	if err != nil {
		return err
	}
	c.hasSummary = true
	c.key.Options = nil
	for line := range strings.SplitSeq(text, "\n") {
		if name, value, isOption := strings.Cut(line, "="); isOption {
			c.key.Options = append(c.key.Options, dmtrace.Option{Name: name, Value: value})
		}
	}
	return nil
}

func (c *compactReader) thread(kernelID uint32) (uint16, error) {
	index, known := c.threads[kernelID]
	if known {
		return index, nil
	}
	if len(c.threads) == event.MaxThreads {
		return 0, diag.OverLimit("too many threads", event.MaxThreads, "", "trace a shorter run")
	}
	index = uint16(len(c.threads))
	c.threads[kernelID] = index
	c.key.Threads = append(c.key.Threads, dmtrace.Thread{ID: int(kernelID)})
	c.depths = append(c.depths, 0)
	return index, nil
}

// method returns the id in the key of the method at an address. It goes by its address until it is declared.
func (c *compactReader) method(address uint64) (uint32, error) {
	id, known := c.methods[address]
	if known {
		return id, nil
	}
	if len(c.methods) == maxCompactMethods {
		return 0, diag.OverLimit("too many functions", maxCompactMethods, "", "trace fewer functions")
	}
	id = 4 * uint32(len(c.methods))
	c.methods[address] = id
	line := dmtrace.Method{ID: id, Class: unknown, Name: fmt.Sprintf("%#x", address), Signature: "()"}
	if address == namelessAddress {
		line.Name = unknown
	}
	c.key.Methods = append(c.key.Methods, line)
	return id, nil
}
