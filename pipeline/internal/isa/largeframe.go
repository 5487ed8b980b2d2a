package isa

import "encoding/binary"

// constants is the registers that a block has set to a number. A frame that is too large for an instruction's own
// field is made from one of those.
type constants struct {
	values [32]int32
	known  uint32
}

func (c *constants) set(register uint32, value int32) {
	c.values[register] = value
	c.known |= 1 << register
}

func (c *constants) has(register uint32) bool { return c.known&(1<<register) != 0 }

// readAArch64 returns by how much an instruction moves the stack pointer, if it adds or subtracts a constant.
func (c *constants) readAArch64(w uint32) (change int32, moves bool) {
	target, operand := w&0x1f, w>>16&0x1f
	switch value := int32(w >> 5 & 0xffff); {
	case w&0xffe0ffff == 0xcb2063ff && c.has(operand): // sub sp, sp, xN
		return -c.values[operand], true
	case w&0xffe0ffff == 0x8b2063ff && c.has(operand): // add sp, sp, xN
		return c.values[operand], true
	case w&0x7fe00000 == 0x52800000: // movz
		c.set(target, value)
	case w&0x7fe00000 == 0x72a00000 && c.has(target): // movk, lsl 16
		c.set(target, c.values[target]&0xffff|value<<16)
	default:
		c.known &^= 1 << target
	}
	return 0, false
}

// readRISCV is readAArch64 for that.
func (c *constants) readRISCV(w uint32) (change int32, moves bool) {
	const compressedTargets = 0xff00
	target, operand := w>>7&0x1f, w>>20&0x1f
	switch {
	case w&0xf07f == 0x9002|w&0x7c && target == 2 && c.has(w>>2&0x1f): // c.add sp, xN
		return c.values[w>>2&0x1f], true
	case w&0xfe0fffff == 0x00010133 && c.has(operand): // add sp, sp, xN
		return c.values[operand], true
	case w&0xfe0fffff == 0x40010133 && c.has(operand): // sub sp, sp, xN
		return -c.values[operand], true
	case w&0x7f == 0x37 && target != 2: // lui
		c.set(target, int32(w&^0xfff))
	case w&0xe003 == 0x6001 && target != 2: // c.lui
		c.set(target, int32(signed(w>>7&0x20|w>>2&0x1f, 6))<<12)
	case w&0x7077 == 0x13 && c.has(w>>15&0x1f) && target != 2: // addi, addiw
		c.set(target, c.values[w>>15&0x1f]+int32(signed(w>>20, 12)))
	case w&3 != 3:
		c.known &^= 1<<target | compressedTargets
	default:
		c.known &^= 1 << target
	}
	return 0, false
}

// stackEffectOfX86 is never Known, as only the usual ways to make a frame are read.
func stackEffectOfX86(code []byte) (e StackEffect) {
	for size := range Sizes(X86, code) {
		e.readX86(code[:size])
		code = code[size:]
	}
	return e
}

// The bits of a REX prefix, and the number of the stack pointer.
const (
	rexWide, rexRegister, rexBase = 8, 4, 1
	rsp                           = 4
)

func (e *StackEffect) readX86(instruction []byte) {
	var rex byte
	if len(instruction) > 1 && instruction[0]&0xf0 == 0x40 {
		rex = instruction[0]
		instruction = instruction[1:]
	}
	var bytes [6]byte
	copy(bytes[:], instruction)
	opcode, operands := bytes[0], bytes[1]
	hasImmediate := (opcode == 0x81 || opcode == 0x83) && rex&(rexWide|rexBase) == rexWide
	amount := int32(int8(bytes[2]))
	if opcode == 0x81 {
		amount = int32(binary.LittleEndian.Uint32(bytes[2:]))
	}
	switch {
	case replacesRSP(rex, opcode, operands, bytes[2]):
		e.Replaces = true
	case opcode&0xf8 == 0x50: // push
		e.move(-8)
	case opcode&0xf8 == 0x58: // pop
		e.move(8)
	case hasImmediate && operands == 0xec: // sub
		e.move(-int64(amount))
	case hasImmediate && operands == 0xc4: // add
		e.move(int64(amount))
	}
}

func replacesRSP(rex, opcode, operands, index byte) bool {
	isRegister := rex&(rexWide|rexRegister) == rexWide && operands>>3&7 == rsp
	isOperand := rex&(rexWide|rexBase) == rexWide && operands&0xc7 == 0xc0|rsp
	switch opcode {
	case 0x5c: // pop
		return rex&rexBase == 0
	case 0x94: // xchg with rax
		return rex == 0x40|rexWide
	case 0x87: // xchg
		return isRegister || isOperand
	case 0x89: // mov to the operand
		return isOperand
	case 0x8b: // mov to the register
		return isRegister
	case 0x8d: // lea
		isFromItself := operands&7 == rsp && index == 0x24 && rex&rexBase == 0
		return isRegister && !isFromItself
	}
	return false
}
