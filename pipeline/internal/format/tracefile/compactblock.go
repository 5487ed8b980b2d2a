package tracefile

import (
	"encoding/binary"
	"fmt"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

const (
	blockHeaderBytes = 12
	// batchBytes is what ART encodes a streamed batch into. What does not fit spills into a second block.
	batchBytes = 3 << 20
	// namelessAddress stands for a call of layout C that has only an exit. No method has an odd address.
	namelessAddress = 1<<64 - 1
	// innermost is the method of any other exit of layout C.
	innermost = uint32(event.Innermost)
)

// compactRecord is an entry or exit, with its times as the file counts them.
type compactRecord struct {
	time, cpu uint64 // cpu only in a file with two clocks
	method    uint32
	thread    uint16
	action    event.Action
}

// block is the state of a run of one thread's events. Each field of an event is a change to a running value.
type block struct {
	thread uint16
	left   int64 // bytes
	spills bool  // the running values carry on into the next block
	// word has the action in its low bits, and above them the method in layout B and the ticks in layout C.
	word, time, cpu, address uint64
}

// beginBlock ignores the stated number of events, of which layout B has only the low 16 bits.
func (c *compactReader) beginBlock() error {
	if !c.sawBlock && c.isLayoutA() {
		return ErrLayoutA
	}
	c.sawBlock = true
	b, err := c.take(blockHeaderBytes - 1)
	if err != nil {
		return err
	}
	size := int64(le.Uint32(b[7:]))
	thread, err := c.thread(le.Uint32(b))
	if err != nil {
		return err
	}
	if !c.block.spills || thread != c.block.thread {
		c.block = block{thread: thread}
	}
	spare := batchBytes - blockHeaderBytes - size
	c.block.left = size
	c.block.spills = (c.header.Streaming || c.isLayoutC()) && spare >= 0 && spare < int64(c.maxEventBytes())
	return nil
}

// isLayoutA reports whether the block that comes next has a declared method after its thread.
func (c *compactReader) isLayoutA() bool {
	b, err := c.in.Peek(4 + 8)
	if err != nil || c.isLayoutC() {
		return false
	}
	_, isMethod := c.methods[le.Uint64(b[4:])&^3]
	return isMethod
}

func (c *compactReader) maxEventBytes() int {
	if c.header.TwoClocks {
		return 3 * binary.MaxVarintLen64
	}
	return 2 * binary.MaxVarintLen64
}

// readEvents decodes the next part of the block.
func (c *compactReader) readEvents() error {
	const windowBytes = 1 << 14
	window, readErr := c.in.Peek(int(min(c.block.left, windowBytes)))
	// An event may lie across the end of the window, unless nothing follows.
	margin := 0
	if readErr == nil && int64(len(window)) < c.block.left {
		margin = c.maxEventBytes()
	}
	in := numbers{bytes: window}
	for len(window)-in.at > margin {
		start := c.offset + int64(in.at)
		record, address := c.decode(&in)
		switch {
		case in.failed && readErr != nil:
			return c.markCut(readErr, len(window))
		case in.failed || record.action > event.Unwind:
			return dmtrace.CorruptError(fmt.Sprintf("the event at byte %d does not fit its block, "+
				"so the file is damaged or in layout A of ART's compact format", start))
		}
		if err := c.add(record, address); err != nil {
			return err
		}
	}
	if readErr != nil {
		return c.markCut(readErr, len(window))
	}
	c.block.left -= int64(in.at)
	c.skip(in.at)
	return nil
}

func (c *compactReader) decode(in *numbers) (record compactRecord, address uint64) {
	b := &c.block
	b.word += in.signed()
	action := event.Action(b.word & 3)
	if c.isLayoutC() {
		b.time = b.word >> 2
	} else {
		b.address = b.word &^ 3
		b.time += in.unsigned()
	}
	if c.header.TwoClocks {
		b.cpu += in.unsigned()
	}
	if c.isLayoutC() && action == event.Enter {
		b.address += in.signed()
	}
	return compactRecord{time: b.time, cpu: b.cpu, thread: b.thread, action: action}, b.address
}

func (c *compactReader) add(record compactRecord, address uint64) (err error) {
	depth := &c.depths[record.thread]
	switch {
	case !c.isLayoutC():
		record.method, err = c.method(address)
	case record.action == event.Enter:
		*depth++
		record.method, err = c.method(address)
	case *depth == 0:
		record.method, err = c.method(namelessAddress)
	default:
		*depth--
		record.method = innermost
	}
	if err == nil {
		c.records = append(c.records, record)
	}
	return err
}

// numbers reads LEB128 modulo 2^64. It notes a number that has no end, so that an event is checked once.
type numbers struct {
	bytes  []byte
	at     int
	failed bool
}

func (n *numbers) unsigned() (value uint64) {
	for shift := uint(0); shift < 64 && n.at < len(n.bytes); shift += 7 {
		b := n.bytes[n.at]
		n.at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
	n.failed = true
	return 0
}

func (n *numbers) signed() uint64 {
	start := n.at
	value := n.unsigned()
	unused := max(64-7*(n.at-start), 0)
	return uint64(int64(value<<unused) >> unused)
}
