package isa

import "math/bits"

// StackEffect is what a block does to the stack pointer.
type StackEffect struct {
	Change int32 // from the block's start to its end, if Known
	Lowest int32 // the furthest that it is known to go down on the way; never above 0
	Known  bool
	// Replaces means that it sets the stack pointer from elsewhere, so perhaps to another stack.
	Replaces bool
}

func (e *StackEffect) move(bytes int64) {
	e.Change += int32(bytes)
	if !e.Replaces {
		e.Lowest = min(e.Lowest, e.Change)
	}
}

// moveBy moves up or down, as a bit of the instruction says.
func (e *StackEffect) moveBy(bytes, up uint32) {
	if up != 0 {
		e.move(int64(bytes))
	} else {
		e.move(-int64(bytes))
	}
}

// write notes a result that is not a constant away. It stays on its stack if it is computed from the stack pointer.
func (e *StackEffect) write(fromItself bool) {
	e.Known = false
	e.Replaces = e.Replaces || !fromItself
}

// StackEffectOf reads a block's effect. It knows nothing of x86-64.
func StackEffectOf(in Set, code []byte) StackEffect {
	if in == X86 {
		return stackEffectOfX86(code)
	}
	e := StackEffect{Known: true}
	var numbers constants
	underIT := 0
	var copies, last uint32
	for w := range values(in, code) {
		before := e.Change
		isConditional := underIT > 0
		underIT = max(underIT-1, 0)
		switch in {
		case ARM:
			isConditional = w>>28 < always
			e.readARM(w)
		case Thumb, CortexM:
			if w&^0xff == 0xbf00 && w&0xf != 0 {
				underIT = 4 - bits.TrailingZeros32(w)
			}
			e.readThumb(w, copies)
			copies = copiesAfter(w, copies)
		case AArch64:
			if change, moves := numbers.readAArch64(w); moves {
				e.move(int64(change))
			} else {
				e.readAArch64(w)
			}
		case RISCV32, RISCV64:
			if change, moves := numbers.readRISCV(w); moves {
				e.move(int64(change))
			} else if !setsUpperSP(last) {
				e.readRISCV(w)
			}
			last = w
		}
		e.Known = e.Known && (!isConditional || e.Change == before)
	}
	return e
}

func listBytes(registers uint32) uint32 { return 4 * uint32(bits.OnesCount32(registers)) }

const armSP = 13

func (e *StackEffect) readARM(w uint32) {
	base, result := w>>16&0xf, w>>12&0xf
	up := w & 0x00800000
	writesBack := w&0x01200000 != 0x01000000
	switch {
	case w&0xfff10020 == 0xf1000000 && w&0x20000 != 0, // cps to a mode
		w&0x0ff1f000 == 0x0321f000, w&0x0ff1fff0 == 0x0121f000: // msr cpsr_c
		e.write(false)
	case w>>28 == 0xf:
	case w&0x0e2f0000 == 0x082d0000: // ldm and stm with sp!
		e.moveBy(listBytes(w&0xffff), up)
	case w&0x0e102000 == 0x08102000, w&0x0c10f000 == 0x0410d000: // sp is loaded
		e.write(false)
	case w&0x0e0f0000 == 0x040d0000 && writesBack: // ldr, str
		e.moveBy(w&0xfff, up)
	case w&0x0e4f0090 == 0x004d0090 && w&0x60 != 0 && writesBack: // ldrd, strd
		e.moveBy(w>>4&0xf0|w&0xf, up)
	case w&0x0e2f0e00 == 0x0c2d0a00: // vpush, vpop
		e.moveBy(w&0xff*4, up)
	case w&0x0feff000 == 0x028dd000, w&0x0feff000 == 0x024dd000: // add, sub
		e.moveBy(bits.RotateLeft32(w&0xff, -int(w>>8&0xf)*2), up)
	case w&0x0c000000 == 0 && result == armSP && w&0x01800000 != 0x01000000 && w&0x02000090 != 0x90:
		e.write(base == armSP)
	}
}

// copiesAfter follows the set of registers that are computed from the stack pointer, as that is
// how Cortex-M0 makes a frame of variable size. Anything but arithmetic empties it.
func copiesAfter(w, copies uint32) uint32 {
	result := uint32(1) << (w & 7)
	switch {
	case w&^7 == 0x4668, w&^0x7ff == 0x1800 && copies>>(w>>3&7)&1 != 0: // mov from sp; add or sub from a copy
		return copies | result
	case w < 0x4400, w&^0x7ff == 0xa800:
		return copies
	}
	return 0
}

func (e *StackEffect) readThumb(w, copies uint32) {
	if w > 0xffff {
		e.readWideThumb(w>>16, w&0xffff)
		return
	}
	switch {
	case w&0xff07 == 0x4704: // bxns and blxns, which may change to the other state's stack
		e.write(true)
	case w&0xf600 == 0xb400: // push, pop
		e.moveBy(listBytes(w&0x1ff), w&0x800)
	case w&0xff00 == 0xb000: // add, sub
		e.moveBy(w&0x7f*4, ^w&0x80)
	case w&0xfd87 == 0x4485: // add or mov with a register
		e.write(w&0x200 == 0 || copies>>(w>>3&0xf)&1 != 0)
	}
}

func (e *StackEffect) readWideThumb(first, second uint32) {
	const mainSP, processSP, control = 8, 9, 20
	writesSP := second>>8&0xf == armSP
	hasImmediate := first&0xf800 == 0xf000 && second&0x8000 == 0
	immediate := first>>10&1<<11 | second>>12&7<<8 | second&0xff
	switch special := second & 0xff; {
	case first&0xffef == 0xe92d, first&0xffef == 0xe8ad, first == 0xe8bd: // push, pop
		e.moveBy(listBytes(second), first&0x80)
	case first&0xff70 == 0xf850 && second>>12 == armSP: // ldr sp
		e.write(false)
	case first&0xfe8f == 0xf80d && second&0x900 == 0x900: // ldr, str with sp!
		e.moveBy(second&0xff, second&0x200)
	case first&0xfe6f == 0xe86d, first&0xfe2f == 0xec2d: // ldrd, strd, vpush, vpop
		e.moveBy(second&0xff*4, first&0x80)
	case hasImmediate && writesSP && (first&0xfbff == 0xf20d || first&0xfbff == 0xf2ad): // addw, subw
		e.moveBy(immediate, ^first&0x80)
	case hasImmediate && writesSP && (first&0xfbef == 0xf10d || first&0xfbef == 0xf1ad): // add, sub
		e.moveBy(thumbConstant(immediate), ^first&0x80)
	case (hasImmediate || first&0xfe00 == 0xea00) && writesSP:
		e.write(first&0xf == armSP)
	case first&0xfff0 == 0xf380 && second&0xf000 == 0x8000: // msr
		if special == mainSP || special == processSP || special == control {
			e.write(false)
		}
	}
}

// thumbConstant expands 12 bits. Those that repeat a byte are no size of a frame.
func thumbConstant(encoded uint32) uint32 {
	if encoded < 0x400 {
		return encoded & 0xff
	}
	return bits.RotateLeft32(0x80|encoded&0x7f, -int(encoded>>7))
}

func (e *StackEffect) readAArch64(w uint32) {
	const sp = 31
	fromSP, toSP := w>>5&0x1f == sp, w&0x1f == sp
	isVector := w&0x04000000 != 0
	switch {
	case w&0x3f800000 == 0x11000000 && fromSP && toSP: // add, sub
		e.moveBy(w>>10&0xfff<<(w>>22&1*12), ^w&0x40000000)
	case (w&0x3f800000 == 0x11000000 || w&0x3fe00000 == 0x0b200000) && toSP: // mov; add or sub with a register
		e.write(fromSP)
	case w&0x1f800000 == 0x12000000 && w>>29&3 != 3 && toSP, w&0xfffffeff == 0xd50040bf: // and, orr; msr spsel
		e.write(false)
	case w&^0x1f == 0xd5184100: // msr sp_el0
		e.write(false)
	case w&0x3a800000 == 0x28800000 && fromSP: // ldp, stp with sp!
		scale := 2 + w>>31
		if isVector {
			scale = 2 + w>>30
		}
		e.move(signed(w>>15, 7) << scale)
	case w&0x3b200400 == 0x38000400 && fromSP: // ldr, str with sp!
		e.move(signed(w>>12, 9))
	}
}

// setsUpperSP is true of lui and auipc, after which an addi is the rest of an address and makes no frame.
func setsUpperSP(w uint32) bool { return w&0xfdf == 0x117 }

func (e *StackEffect) readRISCV(w uint32) {
	const sp = 2
	const load, immediate, upperPC, register, upper, system = 0x03, 0x13, 0x17, 0x33, 0x37, 0x73
	toSP := w>>7&0x1f == sp
	switch opcode := w & 0x7f; {
	case w&0xfffff == 0x10113: // addi sp, sp
		e.move(signed(w>>20, 12))
	case w&0xef83 == 0x6101: // c.addi16sp
		e.move(signed(w>>3&0x200|w>>2&0x10|w<<1&0x40|w<<4&0x180|w<<3&0x20, 10))
	case w&0xef83 == 0x0101: // c.addi
		e.move(signed(w>>7&0x20|w>>2&0x1f, 6))
	case w&0xf903 == 0xb802: // Zcmp's pushes and pops, or c.fsdsp
		e.write(true)
	case !toSP:
	case opcode == immediate || opcode == register:
		e.write(w>>15&0x1f == sp)
	case opcode == load || opcode == upperPC || opcode == upper || opcode == system && w>>12&7 != 0:
		e.write(false)
	case w&0xe003 == 0x8002 && w>>2&0x1f != 0: // c.mv, c.add
		e.write(w&0x1000 != 0)
	case w&0xc003 == 0x4002: // c.lwsp, c.ldsp
		e.write(false)
	}
}

// SetsPageTable reports whether a block writes the register that points at a process's page table.
func SetsPageTable(in Set, code []byte) bool {
	return hasAny(in, code, func(w uint32) bool {
		switch in {
		case AArch64:
			return w&^0x1f == 0xd5182000 // msr ttbr0_el1
		case ARM:
			return w&0x0fff0fff == 0x0e020f10 // mcr to TTBR0
		case RISCV32, RISCV64:
			return w&0xfff0707f == 0x18001073 && w>>15&0x1f != 0 // csrw satp
		}
		return false
	})
}

// StackAccess returns the offset from the stack pointer at which a RISC-V instruction loads or stores a word.
func StackAccess(in Set, instruction []byte) (offset int32, found bool) {
	if in != RISCV32 && in != RISCV64 {
		return 0, false
	}
	w, _ := nextRISCV(instruction)
	switch {
	case w&0xf807f == 0x10003 && w>>7&0x1f != 2: // a load, but not of sp itself
		return int32(signed(w>>20, 12)), true
	case w&0xf807f == 0x10023: // a store
		return int32(signed(w>>25<<5|w>>7&0x1f, 12)), true
	case w&0xe003 == 0x4002 && w>>7&0x1f != 2: // c.lwsp
		return int32(w>>7&0x20 | w>>2&0x1c | w<<4&0xc0), true
	case w&0xe003 == 0xc002: // c.swsp
		return int32(w>>7&0x3c | w>>1&0xc0), true
	case in == RISCV64 && w&0xe003 == 0x6002 && w>>7&0x1f != 2: // c.ldsp
		return int32(w>>7&0x20 | w>>2&0x18 | w<<4&0x1c0), true
	case in == RISCV64 && w&0xe003 == 0xe002: // c.sdsp
		return int32(w>>7&0x38 | w>>1&0x1c0), true
	}
	return 0, false
}
