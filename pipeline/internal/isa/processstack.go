package isa

import "math/bits"

// This file reads what Cortex-M saves on a task's stack while the stack pointer is another.

// UsesFPU reports whether a block has an instruction after which exceptions also stack the FPU's registers.
func UsesFPU(in Set, code []byte) bool {
	return in == CortexM && hasAny(in, code, func(w uint32) bool {
		isCoprocessor := w&0xec000000 == 0xec000000
		isVector := w&0xef000000 == 0xef000000
		return isCoprocessor && w&0x800 != 0 || isVector
	})
}

// ReadsProcessStack reports whether a block copies PSP to a register.
func ReadsProcessStack(in Set, code []byte) bool {
	return in == CortexM && hasAny(in, code, isReadOfPSP)
}

func isReadOfPSP(w uint32) bool { return w&^0xf80 == 0xf3ef8009 }

// ProcessStack follows the registers that a handler computes from PSP, and the stores through them.
type ProcessStack struct {
	Lowest int32 // how far from PSP it has stored; never above 0

	offsets [16]int32
	held    uint16 // the registers that have an offset
}

// IsHeld reports whether any register points into that stack.
func (p *ProcessStack) IsHeld() bool { return p.held != 0 }

// Forget is for a call or a return, after which the registers are not known.
func (p *ProcessStack) Forget() { p.held = 0 }

// Read follows a block. A switch saves the FPU's registers only for a task that uses them.
func (p *ProcessStack) Read(code []byte, usesFPU bool) {
	for w := range values(CortexM, code) {
		if w > 0xffff {
			p.readWide(w>>16, w&0xffff, usesFPU)
		} else {
			p.readNarrow(w)
		}
	}
}

// derive sets a register to another plus a number.
func (p *ProcessStack) derive(result, source uint32, plus int32) {
	isHeld := p.held>>source&1 != 0
	p.offsets[result] = p.offsets[source] + plus
	p.held &^= 1 << result
	if isHeld {
		p.held |= 1 << result
	}
}

func (p *ProcessStack) store(base uint32, at int32) {
	if p.held>>base&1 != 0 {
		p.Lowest = min(p.Lowest, p.offsets[base]+at)
	}
}

func (p *ProcessStack) push(base uint32, bytes uint32, writesBack bool) {
	p.store(base, -int32(bytes))
	if writesBack {
		p.derive(base, base, -int32(bytes))
	}
}

func signedBy(value, isNegative uint32) int32 {
	if isNegative != 0 {
		return -int32(value)
	}
	return int32(value)
}

func (p *ProcessStack) readNarrow(w uint32) {
	low, middle, high := w&7, w>>3&7, w>>8&7
	switch {
	case w&0xf000 == 0x3000: // adds, subs
		p.derive(high, high, signedBy(w&0xff, w&0x800))
	case w&0xfc00 == 0x1c00: // the same with two registers
		p.derive(low, middle, signedBy(w>>6&7, w&0x200))
	case w&0xff00 == 0x4600: // mov
		p.derive(w>>4&8|low, w>>3&0xf, 0)
	case w&0xfe00 == 0xb400:
		p.push(armSP, listBytes(w&0x1ff), true)
	case w&0xf800 == 0xc000: // stmia
		p.store(high, 0)
		p.derive(high, high, int32(4*bits.OnesCount32(w&0xff)))
	case w&0xf800 == 0x6000: // str
		p.store(middle, int32(w>>6&0x1f*4))
	case w&0xf800 == 0x6800: // ldr
		p.held &^= 1 << low
	case w&0xf800 == 0x4800, w&0xf800 == 0x2000: // ldr of a constant, movs
		p.held &^= 1 << high
	}
}

func (p *ProcessStack) readWide(first, second uint32, usesFPU bool) {
	base, result := first&0xf, second>>8&0xf
	immediate := first>>10&1<<11 | second>>12&7<<8 | second&0xff
	hasImmediate := second&0x8000 == 0
	switch {
	case isReadOfPSP(first<<16 | second):
		p.offsets[result] = 0
		p.held |= 1 << result
	case first&0xffd0 == 0xe900: // stmdb
		p.push(base, listBytes(second), first&0x20 != 0)
	case first&0xffb0 == 0xed20 && usesFPU: // vstmdb
		p.push(base, second&0xff*4, true)
	case first&0xffd0 == 0xe940: // strd below the base
		p.push(base, second&0xff*4, first&0x20 != 0)
	case first&0xfff0 == 0xf840 && second&0xe00 == 0xc00: // str below the base
		p.push(base, second&0xff, second&0x100 != 0)
	case first&0xffd0 == 0xe880: // stmia
		p.store(base, 0)
	case first&0xfff0 == 0xf8c0: // str above the base
		p.store(base, int32(second&0xfff))
	case hasImmediate && (first&0xfbe0 == 0xf100 || first&0xfbe0 == 0xf1a0): // add, sub
		p.derive(result, base, signedBy(thumbConstant(immediate), first&0x80))
	case hasImmediate && (first&0xfbf0 == 0xf200 || first&0xfbf0 == 0xf2a0): // addw, subw
		p.derive(result, base, signedBy(immediate, first&0x80))
	case first&0xff70 == 0xf850: // ldr
		p.held &^= 1 << (second >> 12)
	}
}
