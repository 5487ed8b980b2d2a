package isa

func nextRISCV(code []byte) (uint32, int) {
	w, _ := nextWord(code)
	if w&3 == 3 {
		return w, 4
	}
	return w & 0xffff, 2
}

func describeRISCV32(d *Decoder, c *Code, code []uint32) {
	describeRISCV64(d, c, code)
	if w := code[len(code)-1]; w&0xe003 == 0x2001 { // c.jal, whose encoding RV64 gives to c.addiw
		c.goTo(Call, c.End()-2, compressedJump(w))
	}
	if c.Target != NoAddress {
		c.Target &= 1<<32 - 1
	}
}

func describeRISCV64(_ *Decoder, c *Code, code []uint32) {
	const ecall, sret, mret = 0x73, 0x10200073, 0x30200073
	w := code[len(code)-1]
	at := c.End() - 2
	if w&3 == 3 {
		at -= 2
	}
	switch rd := w >> 7 & 0x1f; {
	case w&0x7f == 0x6f: // jal
		c.goTo(Branch, at, signed(w>>31<<20|w>>21&0x3ff<<1|w>>20&1<<11|w&0xff000, 21))
		if isLink(rd) {
			c.Ending = Call
		}
	case w&0x7f == 0x63: // beq and the like
		c.branchIf(true, at, signed(w>>31<<12|w>>25&0x3f<<5|w>>8&0xf<<1|w>>7&1<<11, 13))
	case w&0x707f == 0x67: // jalr
		c.Ending = registerJump(rd, w>>15&0x1f)
		c.farTarget(code)
		c.doubtAlternateLink(w>>15&0x1f, code)
	case w&0xe003 == 0xa001: // c.j
		c.goTo(Branch, at, compressedJump(w))
	case w&0xc003 == 0xc001: // c.beqz, c.bnez
		c.branchIf(true, at, signed(w>>4&0x100|w>>7&0x18|w<<1&0xc0|w>>2&6|w<<3&0x20, 9))
	case w&0xe07f == 0x8002 && rd != 0: // c.jr, c.jalr
		c.Ending = registerJump(w>>12&1, rd)
		c.doubtAlternateLink(rd, code)
	case w&0xe003 == 0xa002:
		// Zcmp and Zcmt reuse the encodings of c.fsdsp, and the bytes do not say which the processor has. A store
		// does not end a block, so here it is taken for the jump. A page end can also close a block after a
		// store, but that leads to the next address, which the stack machine treats as a branch not taken.
		c.Ending = zcmEnding(w)
		c.Conditional = c.Ending != FallThrough
	case w == mret || w == sret:
		c.Ending = ExceptionReturn
	case w == ecall:
		c.Traps = true
		for _, w := range code {
			if w&0xfffff == 0x00893 { // li a7
				c.Number = int(w >> 20)
			}
		}
	}
}

// compressedJump returns the distance of a c.j or c.jal.
func compressedJump(w uint32) int64 {
	return signed(w>>1&0xb40|w>>7&0x10|w<<2&0x400|w<<1&0x80|w>>2&0xe|w<<3&0x20, 12)
}

// farTarget gives a closing jalr its target, if an auipc just before it sets its register.
func (c *Code) farTarget(code []uint32) {
	if len(code) < 2 {
		return
	}
	auipc, jalr := code[len(code)-2], code[len(code)-1]
	if register := jalr >> 15 & 0x1f; register != 0 && auipc&0xfff == register<<7|0x17 {
		c.goTo(c.Ending, c.End()-8, (signed(auipc&^0xfff, 32)+signed(jalr>>20, 12))&^1)
	}
}

// doubtAlternateLink takes a closing "jr t0" for a jump if the block has computed t0 from an address, and not loaded it.
func (c *Code) doubtAlternateLink(through uint32, code []uint32) {
	const t0, auipc, load = 5, 0x17, 0x03
	isComputed := false
	for _, w := range code[:len(code)-1] {
		isLoad := w&0x7f == load || w&0xc003 == 0x4002
		if w>>7&0x1f == t0 && (isLoad || w&0x7f == auipc) {
			isComputed = !isLoad
		}
	}
	if c.Ending == Return && through == t0 && isComputed {
		c.Ending = Jump
	}
}

func zcmEnding(w uint32) Ending {
	switch {
	case w&0xfd00 == 0xbc00 && w>>4&0xf >= 4: // cm.popretz, cm.popret; lower register lists are reserved
		return Return
	case w&0xff80 == 0xa000: // cm.jt, which has the first 32 entries of the table
		return Branch
	case w&0xfc00 == 0xa000: // cm.jalt
		return Call
	}
	return FallThrough
}

// isLink is true of ra, and of t0, which the helpers of -msave-restore are called with.
func isLink(register uint32) bool { return register == 1 || register == 5 }

func registerJump(link, through uint32) Ending {
	switch {
	case isLink(link):
		return Call
	case link == 0 && isLink(through):
		return Return
	}
	return Jump
}
