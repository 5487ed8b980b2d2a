package isa

// Sleeps reports whether a block has an instruction that waits for an interrupt or an event.
func Sleeps(in Set, code []byte) bool {
	return hasAny(in, code, func(w uint32) bool {
		switch in {
		case ARM:
			return w&0x0ffffffe == 0x0320f002
		case Thumb, CortexM:
			return w&^0x10 == 0xbf20 || w&^1 == 0xf3af8002
		case AArch64:
			return w&^0x20 == 0xd503205f
		case RISCV32, RISCV64:
			return w == 0x10500073
		}
		return false
	})
}

// AdmitsInterrupts reports whether a block has an instruction that unmasks them.
func AdmitsInterrupts(in Set, code []byte) bool {
	return hasAny(in, code, func(w uint32) bool {
		switch in {
		case ARM:
			return w&^0x140 == 0xf1080080 // cpsie i
		case Thumb, CortexM:
			return w&^5 == 0xb662 // cpsie i
		case AArch64:
			return w&^0xd00 == 0xd50342ff // msr daifclr
		case RISCV32, RISCV64:
			return w&0xdff0307f == 0x10002073 && w>>15&0x1f != 0 // csrs or csrsi to mstatus or sstatus
		}
		return false
	})
}

// ReturnsByAlternateLink reports whether a block ends in RISC-V's "jr t0", which assembly also uses as a plain jump.
func ReturnsByAlternateLink(in Set, code []byte) bool {
	var last uint32
	for w := range values(in, code) {
		last = w
	}
	return (in == RISCV32 || in == RISCV64) && (last == 0x8282 || last == 0x00028067)
}

func hasAny(in Set, code []byte, matches func(instruction uint32) bool) bool {
	for w := range values(in, code) {
		if matches(w) {
			return true
		}
	}
	return false
}
