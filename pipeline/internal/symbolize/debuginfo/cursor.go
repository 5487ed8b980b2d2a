package debuginfo

import (
	"bytes"
	"encoding/binary"
)

// cursor reads the headers that debug/dwarf does not show. Past the end it gives zeros, and fails.
type cursor struct {
	data        []byte
	order       binary.ByteOrder
	offsetBytes uint64
	failed      bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data = nil
		c.failed = true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) unsigned(size uint64) uint64 {
	switch field := c.take(size); len(field) {
	case 1:
		return uint64(field[0])
	case 2:
		return uint64(c.order.Uint16(field))
	case 4:
		return uint64(c.order.Uint32(field))
	case 8:
		return c.order.Uint64(field)
	}
	c.failed = true
	return 0
}

func (c *cursor) leb128() uint64 {
	value, size := binary.Uvarint(c.data)
	c.failed = c.failed || size <= 0
	c.take(uint64(max(size, 0)))
	return value
}

func (c *cursor) skipString() { c.take(uint64(max(bytes.IndexByte(c.data, 0), 0)) + 1) }

// unit takes a length, of either size, and returns what that covers.
func (c *cursor) unit() cursor {
	const marksDWARF64 = 0xffffffff
	body := cursor{order: c.order, offsetBytes: 4}
	length := c.unsigned(4)
	if length == marksDWARF64 {
		body.offsetBytes = 8
		length = c.unsigned(8)
	}
	body.data = c.take(length)
	body.failed = c.failed
	return body
}
