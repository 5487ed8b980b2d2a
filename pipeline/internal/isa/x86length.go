package isa

import "encoding/binary"

// What follows each opcode, sixteen to a row:
//
//	.  nothing             b  1 byte      z  2 or 4 bytes, by operand size    p  it is a prefix
//	m  ModRM               w  2 bytes     v  2, 4 or 8, by operand size       r  it is a REX prefix
//	B  ModRM, then as b    e  3 bytes     a  an address
//	Z  ModRM, then as z    d  4 bytes     t  ModRM, and an immediate if it is a test
//	D  ModRM, then as d
const (
	oneByteForms = "" +
		"mmmmbz..mmmmbz.." + "mmmmbz..mmmmbz.." + "mmmmbzp.mmmmbzp." + "mmmmbzp.mmmmbzp." + // 00
		"rrrrrrrrrrrrrrrr" + "................" + "...mppppzZbB...." + "bbbbbbbbbbbbbbbb" + // 40
		"BZBBmmmmmmmmmmmm" + "................" + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" + // 80
		"BBw...BZe.w..b.." + "mmmm....mmmmmmmm" + "bbbbbbbbdd.b...." + "p.pp..tt......mm" //   c0
	twoByteForms = "" +
		"mmmm.........m.B" + "mmmmmmmmmmmmmmmm" + "mmmm....mmmmmmmm" + "................" + // 00
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" + // 40
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" + // 80
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" //   c0
)

// Opcode maps, numbered as in a VEX prefix.
const (
	map0F   = 1
	map0F38 = 2
	map0F3A = 3
	mapXOP8 = 8
	mapXOPA = 10
)

// Bits of a REX prefix.
const (
	rexB = 1
	rexR = 4
	rexW = 8
)

const longestX86 = 15

// x86Instruction is one instruction, taken apart.
type x86Instruction struct {
	size int
	// opcode has its map in the high byte.
	opcode       int
	rex, modRM   byte
	shortOperand bool
	shortAddress bool
	repeat       byte
	// immediate is read only if it has 1, 4 or 8 bytes.
	immediate int64
}

// x86Bytes has room to read past the longest run of prefixes.
type x86Bytes [2 * (longestX86 + 1)]byte

// nextX86 gives the size as the value too, since an instruction does not fit in a word.
func nextX86(code []byte) (uint32, int) {
	size := parseX86(code).size
	return uint32(size), size
}

// parseX86 takes missing bytes as zeros, and an invalid opcode as an instruction without operands.
func parseX86(code []byte) x86Instruction {
	var b x86Bytes
	copy(b[:longestX86], code)
	var x x86Instruction
	x.readPrefixes(&b)
	x.readOpcode(&b)
	form := x.form()
	switch form {
	case 'm', 'B', 'Z', 'D', 't':
		x.readModRM(&b)
	}
	width := x.immediateSize(form)
	switch width {
	case 1:
		x.immediate = int64(int8(b[x.size]))
	case 4:
		x.immediate = int64(int32(binary.LittleEndian.Uint32(b[x.size:])))
	case 8:
		x.immediate = int64(binary.LittleEndian.Uint64(b[x.size:]))
	}
	x.size = min(x.size+width, longestX86)
	return x
}

func (x *x86Instruction) readPrefixes(b *x86Bytes) {
	for ; ; x.size++ {
		prefix := b[x.size]
		switch oneByteForms[prefix] {
		case 'r':
			x.rex = prefix
		case 'p':
			x.rex = 0 // REX counts only just before the opcode.
		default:
			return
		}
		switch prefix {
		case 0x66:
			x.shortOperand = true
		case 0x67:
			x.shortAddress = true
		case 0xf2, 0xf3:
			x.repeat = prefix
		}
	}
}

func (x *x86Instruction) readOpcode(b *x86Bytes) {
	var opcodeMap byte
	switch first, second := b[x.size], b[x.size+1]; {
	case first == 0x0f && second == 0x38:
		opcodeMap = map0F38
		x.size += 2
	case first == 0x0f && second == 0x3a:
		opcodeMap = map0F3A
		x.size += 2
	case first == 0x0f:
		opcodeMap = map0F
		x.size++
	case first == 0xc5: // short VEX
		opcodeMap = map0F
		x.size += 2
	case first == 0xc4, first == 0x8f && second&0x1f >= mapXOP8: // VEX, XOP
		opcodeMap = second & 0x1f
		x.size += 3
	case first == 0x62: // EVEX
		opcodeMap = second & 7
		x.size += 4
	}
	x.opcode = int(opcodeMap)<<8 | int(b[x.size])
	x.size++
}

func (x *x86Instruction) form() byte {
	switch x.opcode >> 8 {
	case 0:
		return oneByteForms[x.opcode]
	case map0F:
		return twoByteForms[x.opcode&0xff]
	case map0F3A, mapXOP8:
		return 'B'
	case mapXOPA:
		return 'D'
	}
	return 'm'
}

func (x *x86Instruction) readModRM(b *x86Bytes) {
	x.modRM = b[x.size]
	x.size++
	mode, base := x.modRM>>6, x.modRM&7
	if mode != 3 && base == 4 { // A SIB byte follows.
		base = b[x.size] & 7
		x.size++
	}
	switch {
	case mode == 1:
		x.size++
	case mode == 2, mode == 0 && base == 5:
		x.size += 4
	}
}

// reg returns the middle field of ModRM: a register, or more of the opcode.
func (x *x86Instruction) reg() byte { return x.modRM >> 3 & 7 }

func (x *x86Instruction) immediateSize(form byte) int {
	isTest := form == 't' && x.reg() < 2
	switch {
	case form == 'b', form == 'B', isTest && x.opcode == 0xf6:
		return 1
	case form == 'w', x.opcode == map0F<<8|0x78 && (x.shortOperand || x.repeat == 0xf2): // also extrq, insertq
		return 2
	case form == 'e':
		return 3
	case form == 'd', form == 'D', form == 'a' && x.shortAddress:
		return 4
	case form == 'a', form == 'v' && x.rex&rexW != 0:
		return 8
	case form == 'z', form == 'Z', form == 'v', isTest:
		if x.shortOperand && x.rex&rexW == 0 {
			return 2
		}
		return 4
	}
	return 0
}
