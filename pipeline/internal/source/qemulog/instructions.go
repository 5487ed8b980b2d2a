package qemulog

import (
	"bytes"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
	"encoding/binary"
	hexadecimal "encoding/hex"
)

// description is the block that an IN: group is showing.
type description struct {
	describing bool
	address    uint64
	code       []byte
	symbol string // that QEMU has for it, or ""
	lines      int
	narrow     bool // its first instruction is written in halfwords
	bytesOnly  bool // QEMU has no disassembler
	// undecided has, by address, ARM blocks that are shown as bytes and may be Thumb. Their first run tells.
	undecided map[uint64][]byte
}

// readInstruction reads a line of an IN: group.
func (p *parser) readInstruction(line []byte) error {
	dump, isDump := bytes.CutPrefix(line, []byte("OBJD-T: "))
	switch {
	case len(line) == 0 && len(p.code) > 0:
		return p.endDescription()
	case !isDump && !bytes.HasPrefix(line, []byte("0x")):
		return nil // RISC-V's privilege level, or a complaint of the disassembler
	case p.lines == maxInstructions:
		return diag.OverLimit("a block has too many instructions", maxInstructions, "",
			"check that nothing else wrote to the log")
	}
	var ok bool
	if isDump {
		ok = p.lines > 0 && p.bytesOnly && p.appendBytes(dump)
	} else {
		ok = p.readAddressed(line)
	}
	if !ok {
		return garbled("an instruction", line)
	}
	p.lines++
	return nil
}

// readAddressed reads "0xADDRESS:  VALUE  MNEMONIC". Thumb's value may be two halfwords. That of x86 is bytes,
// which go on in a line with no mnemonic. With no disassembler there is only the block's address.
func (d *description) readAddressed(line []byte) (ok bool) {
	address, rest := hex(line)
	column := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(":")), " ")
	value, rest := hex(column)
	digits := len(column) - len(rest)
	if d.lines == 0 {
		d.address = address
		d.narrow = digits == 4
		d.bytesOnly = len(column) == 0
	}
	switch digits {
	case 2:
		values, _, _ := bytes.Cut(column, []byte("  "))
		return d.appendBytes(bytes.ReplaceAll(values, []byte(" "), nil))
	case 4:
		d.code = binary.LittleEndian.AppendUint16(d.code, uint16(value))
		if second, after := hex(bytes.TrimPrefix(rest, []byte(" "))); len(rest)-len(after) == len(" ffff") {
			d.code = binary.LittleEndian.AppendUint16(d.code, uint16(second))
		}
	case 8:
		d.code = binary.LittleEndian.AppendUint32(d.code, uint32(value))
	default:
		return d.lines == 0 && d.bytesOnly
	}
	return true
}

// appendBytes takes the digits of one line's bytes, in memory order.
func (d *description) appendBytes(digits []byte) (ok bool) {
	const mostInALine = 32
	var err error
	d.code, err = hexadecimal.AppendDecode(d.code, digits)
	return err == nil && len(digits) <= 2*mostInALine
}

func (p *parser) endDescription() error {
	p.describing = false
	if err := p.begin(); err != nil {
		return err
	}
	p.run.NameInVDSO(p.address, p.symbol)
	set := p.run.Architecture.Set
	switch {
	case set == isa.ARM && p.bytesOnly:
		if len(p.undecided) == linux.MaxBlocks {
			return linux.ErrTooManyBlocks
		}
		p.undecided[p.address] = bytes.Clone(p.code)
		return nil
	case set == isa.ARM && p.narrow:
		set = isa.Thumb
	}
	return p.run.translated(set, p.address, p.code)
}

// decide defines the undecided block at an address, if there is one, given its Trace record.
func (p *parser) decide(address uint64, record []byte) error {
	const thumbFlag = 1 << 23 // in BASE
	code, found := p.undecided[address]
	if !found {
		return nil
	}
	delete(p.undecided, address)
	_, fields, _ := bytes.Cut(record, []byte("["))
	base, _ := hex(fields)
	set := isa.ARM
	switch {
	case base&thumbFlag != 0:
		set = isa.Thumb
	case base == 0: // this QEMU keeps its flags elsewhere
		set = p.run.SetOf(address, code, 0, 0)
	}
	return p.run.translated(set, address, code)
}
