package agent

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"emutrace/pipeline/internal/format/hprof"
)

type tag byte

const (
	collectGarbage tag = 0x01
	dumpHeap       tag = 0x02
	allocSites     tag = 0x03
	heapSummary    tag = 0x04
	exit           tag = 0x05
	dumpTraces     tag = 0x06
	cpuSamples     tag = 0x07
	control        tag = 0x08
	endOfCommands  tag = 0xff
)

// The sub-commands of control that do something here. The allocation controls,
// 1, 2 and 6, have no argument and nothing to act on.
const (
	samplingOn   = 3
	samplingOff  = 4
	clearSamples = 5
	setDepth     = 7
)

type command struct {
	tag    tag
	word   uint16 // the flags, or the sub-command
	cutoff float32
	depth  uint16
	// thread is read in both byte orders, as the agent took it in its host's.
	thread [2]hprof.ID
	err    error // io.EOF if the front end has left between commands
}

func (c command) needsSamples() bool {
	clears := c.tag == control && c.word == clearSamples
	return clears || c.tag == cpuSamples || c.tag == dumpTraces || c.tag == endOfCommands
}

// commandTimeout is how long the rest of a command may take after its first byte.
const commandTimeout = 2 * time.Second

// commandReader takes a command's length from its tag alone, as the agent does.
type commandReader struct {
	conn   net.Conn
	in     *bufio.Reader
	idSize int
	err    error
}

func (r *commandReader) take(n int) []byte {
	field := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.in, field)
	}
	return field
}

func (r *commandReader) next() (c command) {
	const serialAndLength = 8
	_ = r.conn.SetReadDeadline(time.Time{}) // reading reports a closed connection
	c.tag = tag(r.take(1)[0])
	if r.err != nil {
		return command{err: io.EOF}
	}
	if c.tag == endOfCommands {
		return c
	}
	if c.tag < collectGarbage || c.tag > control {
		return command{err: fmt.Errorf("the front end sent the unknown command %#02x", byte(c.tag))}
	}
	_ = r.conn.SetReadDeadline(time.Now().Add(commandTimeout))
	r.take(serialAndLength)
	if c.tag == allocSites || c.tag == cpuSamples || c.tag == control {
		c.word = binary.BigEndian.Uint16(r.take(2))
	}
	switch {
	case c.tag == allocSites || c.tag == cpuSamples:
		c.cutoff = math.Float32frombits(binary.BigEndian.Uint32(r.take(4)))
	case c.tag == control && c.word == setDepth:
		c.depth = binary.BigEndian.Uint16(r.take(2))
	case c.tag == control && (c.word == samplingOn || c.word == samplingOff):
		for i, b := range r.take(r.idSize) {
			c.thread[0] = c.thread[0]<<8 | hprof.ID(b)
			c.thread[1] |= hprof.ID(b) << (8 * i)
		}
	}
	if r.err != nil {
		c.err = fmt.Errorf("the front end sent only a part of command %#02x", byte(c.tag))
	}
	return c
}
