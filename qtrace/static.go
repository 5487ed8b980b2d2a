package qtrace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
)

const (
	headerBytes      = 88
	blockHeaderBytes = 16
	postTracedIdent  = "qemu_trace_file\x00"
)

var le = binary.LittleEndian

// Header describes a whole trace.
type Header struct {
	Version    int
	Start      time.Time // on the host, to the microsecond
	PostTraced bool      // the original post_trace has run; nothing depends on it
}

func decodeHeader(d *decoder) Header {
	b := d.take(headerBytes)
	if b == nil {
		return Header{}
	}
	h := Header{
		Version:    int(int32(le.Uint32(b[16:]))),
		Start:      time.Unix(int64(le.Uint32(b[20:])), int64(le.Uint32(b[24:]))*1000).UTC(),
		PostTraced: string(b[:16]) == postTracedIdent,
	}
	if !h.PostTraced && len(bytes.Trim(b[:16], "\x00")) > 0 {
		d.fail(ErrCorrupt, "this is not the header of an emulator trace")
	}
	if h.Version != 1 && h.Version != 2 {
		d.recordOffset = 16
		d.fail(ErrVersion, fmt.Sprintf("found %d; versions 1 and 2 can be read", h.Version))
	}
	return h
}

// Block is a stretch of code that the emulator translated. One number always
// means the same code at the same address. Block 0 is empty.
type Block struct {
	Number  uint32
	Address uint32 // without the Thumb bit
	Thumb   bool
	Code    []uint32 // ARM instructions, or Thumb halfwords
}

func (b Block) String() string {
	var text strings.Builder
	set, digits := "arm", 8
	if b.Thumb {
		set, digits = "thumb", 4
	}
	fmt.Fprintf(&text, "%d %#x %s", b.Number, b.Address, set)
	for _, word := range b.Code {
		fmt.Fprintf(&text, " %0*x", digits, word)
	}
	return text.String()
}

// Blocks reads qtrace.static, in order of number.
func (t *Trace) Blocks() (*Reader[Block], error) {
	r, err := newReader(t, StaticStream, decodeBlock)
	if err == nil {
		r.d.take(headerBytes)
	}
	return r, err
}

func decodeBlock(d *decoder, b *Block) {
	if !d.has(1) {
		d.end()
		return
	}
	head := d.take(blockHeaderBytes)
	if head == nil {
		return
	}
	expected := b.Number + 1
	if d.recordOffset == headerBytes {
		expected = 0
	}
	number := le.Uint64(head)
	address := le.Uint32(head[8:])
	count := le.Uint32(head[12:])
	switch {
	case number != uint64(expected):
		d.fail(ErrCorrupt, fmt.Sprintf("block %d stands where block %d should", number, expected))
	case count > maxBlockInstructions:
		d.fail(ErrCorrupt, fmt.Sprintf("a block claims %d instructions; the limit is %d", count, maxBlockInstructions))
	case number >= maxBlocks:
		d.fail(ErrLimit, fmt.Sprintf("too many blocks; the limit is %d; trace a shorter run", maxBlocks))
	}
	words := d.take(4 * int(count))
	*b = Block{Number: expected, Address: address &^ 1, Thumb: address&1 != 0, Code: make([]uint32, len(words)/4)}
	for i := range b.Code {
		word := le.Uint32(words[4*i:])
		if b.Thumb {
			word = word>>4&0xfff0 | word&0xf
		}
		b.Code[i] = word
	}
}

// EncodeStatic returns the bytes of qtrace.static.
func EncodeStatic(h Header, blocks []Block) []byte {
	out := make([]byte, headerBytes)
	if h.PostTraced {
		copy(out, postTracedIdent)
	}
	le.PutUint32(out[16:], uint32(h.Version))
	le.PutUint32(out[20:], uint32(h.Start.Unix()))
	le.PutUint32(out[24:], uint32(h.Start.Nanosecond()/1000))
	for _, b := range blocks {
		address := b.Address
		if b.Thumb {
			address |= 1
		}
		out = le.AppendUint64(out, uint64(b.Number))
		out = le.AppendUint32(out, address)
		out = le.AppendUint32(out, uint32(len(b.Code)))
		for _, word := range b.Code {
			if b.Thumb {
				word = word&0xfff0<<4 | word&0xf
			}
			out = le.AppendUint32(out, word)
		}
	}
	return out
}
