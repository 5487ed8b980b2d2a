package qemu

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"emutrace/pipeline/internal/diag"
	"emutrace/symbols/text"
)

// maxInstructions is the limit on a block, far above real use.
const maxInstructions = 1 << 12

// group is what an IN: group shows. Its code is the bytes of all lines, however the disassembler split them.
type group struct {
	IsOpen    bool // its group has more lines
	Address   uint64
	Code      []byte // valid until the next group begins
	Symbol    string // that QEMU has for it, or ""
	Narrow    bool   // its first instruction is written in halfwords
	BytesOnly bool   // QEMU has no disassembler
	lines     int
}

// Begin starts on a group, given its "IN:" line.
func (b *group) Begin(line []byte) {
	symbol := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("IN:")))
	*b = group{IsOpen: true, Symbol: string(symbol), Code: b.Code[:0]}
}

// Read takes the next line of an open group.
func (b *group) Read(line []byte) error {
	dump, isDump := bytes.CutPrefix(line, []byte("OBJD-T: "))
	switch {
	case len(line) == 0 && len(b.Code) > 0:
		b.IsOpen = false
		return nil
	case bytes.HasPrefix(line, []byte("Trace ")), text.CheckSingle(line, ":  ") != nil:
		return diag.Damaged(text.ErrGlued)
	case !isDump && !bytes.HasPrefix(line, []byte("0x")):
		return nil // RISC-V's privilege level, or a complaint of the disassembler
	case b.lines == maxInstructions:
		return diag.OverLimit("a block has too many instructions", maxInstructions, "",
			"check that nothing else wrote to the log")
	}
	var ok bool
	if isDump {
		ok = b.lines > 0 && b.BytesOnly && b.appendBytes(dump)
	} else {
		ok = b.readAddressed(line)
	}
	if !ok {
		return garbled("an instruction", line)
	}
	b.lines++
	return nil
}

// readAddressed reads "0xADDRESS:  VALUE  MNEMONIC". Thumb's value may be two halfwords. That of x86 is bytes,
// which go on in a line with no mnemonic. With no disassembler there is only the block's address.
func (b *group) readAddressed(line []byte) (ok bool) {
	address, rest := cutHex(line)
	column := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(":")), " ")
	value, rest := cutHex(column)
	digits := len(column) - len(rest)
	if b.lines == 0 {
		b.Address = address
		b.Narrow = digits == 4
		b.BytesOnly = len(column) == 0
	}
	switch digits {
	case 2:
		values, _, _ := bytes.Cut(column, []byte("  "))
		return b.appendBytes(bytes.ReplaceAll(values, []byte(" "), nil))
	case 4:
		b.Code = binary.LittleEndian.AppendUint16(b.Code, uint16(value))
		if second, after := cutHex(bytes.TrimPrefix(rest, []byte(" "))); len(rest)-len(after) == len(" ffff") {
			b.Code = binary.LittleEndian.AppendUint16(b.Code, uint16(second))
		}
	case 8:
		b.Code = binary.LittleEndian.AppendUint32(b.Code, uint32(value))
	default:
		return b.lines == 0 && b.BytesOnly
	}
	return true
}

// appendBytes takes the digits of one line's bytes, in memory order.
func (b *group) appendBytes(digits []byte) (ok bool) {
	const mostInALine = 32
	var err error
	b.Code, err = hex.AppendDecode(b.Code, digits)
	return err == nil && len(digits) <= 2*mostInALine
}
