package isa

import "math/bits"

// Registers of 32-bit ARM.
const (
	fp = 11
	sp = 13
	lr = 14
	pc = 15
)

// always is the condition code that always holds.
const always = 0xe

func (d *Decoder) rememberLink(jump, link uint64) {
	if d.links == nil {
		d.links = map[uint64]uint64{}
	}
	d.links[jump] = link
}

// callIfLinked turns a block into a call if lr was set for the jump that it ends in.
func (d *Decoder) callIfLinked(c *Code, jump uint64) {
	link, linked := d.links[jump]
	if linked && c.Ending != FallThrough && c.Ending != Call && c.Ending != ExceptionReturn {
		c.Ending = Call
		c.link = int32(link - c.Address)
	}
}

func describeARM(d *Decoder, c *Code, code []uint32) {
	w := code[len(code)-1]
	c.Ending = armEnding(w)
	switch pc := c.End() + 4; {
	case w&0xfe000000 == 0xfa000000: // blx label
		c.goTo(c.Ending, pc, signed(w, 24)*4+int64(w>>23&2))
	case w&0x0e000000 == 0x0a000000: // b, bl
		c.goTo(c.Ending, pc, signed(w, 24)*4)
	case w&0x0f000000 == 0x0f000000 && w>>28 != 0xf: // svc
		c.Traps = true
		for _, w := range code {
			if w&0xffffff00 == 0xe3a07000 { // mov r7
				c.Number = int(w & 0xff)
			}
		}
	}
	c.Conditional = c.leaves() && w>>28 < always
	d.findARMLink(c, code)
}

func (d *Decoder) findARMLink(c *Code, code []uint32) {
	last := len(code) - 1
	jump := c.End() - 4
	if link, ok := armLink(jump, code[last]); ok {
		d.rememberLink(c.End(), link)
	}
	if last == 0 {
		d.callIfLinked(c, jump)
	}
	for i := last - 1; i >= max(last-3, 0); i-- {
		// An earlier instruction counts only if it points just past the jump.
		if link, ok := armLink(c.Address+4*uint64(i), code[i]); ok && (i == last-1 || link == c.End()) {
			d.rememberLink(jump, link)
			d.callIfLinked(c, jump)
			return
		}
	}
}

// armLink returns what "mov lr, pc" or "adr lr, label" puts in lr.
func armLink(address uint64, w uint32) (uint64, bool) {
	immediate := uint64(bits.RotateLeft32(w&0xff, -2*int(w>>8&0xf)))
	switch {
	case w&0x0fffffff == 0x01a0e00f:
		return address + 8, true
	case w&0x0ffff000 == 0x028fe000:
		return address + 8 + immediate, true
	case w&0x0ffff000 == 0x024fe000:
		return address + 8 - immediate, true
	}
	return 0, false
}

func armEnding(w uint32) Ending {
	base := w >> 16 & 0xf
	switch {
	case w&0xfe000000 == 0xfa000000: // blx label
		return Call
	case w&0xfe50ffff == 0xf8100a00: // rfe
		return ExceptionReturn
	case w>>28 == 0xf:
		return FallThrough
	case w&0x0f000000 == 0x0a000000: // b
		return Branch
	case w&0x0f000000 == 0x0b000000, w&0x0ffffff0 == 0x012fff30: // bl, blx register
		return Call
	case w&0x0ffffff0 == 0x012fff10: // bx
		return jumpThrough(w & 0xf)
	case w&0x0e108000 == 0x08108000: // ldm with pc
		if w&(1<<22) != 0 {
			return ExceptionReturn
		}
		if w&(1<<sp) != 0 && base != sp && base != fp {
			return StackSwitch
		}
		return Return
	case w&0x0c50f000 == 0x0410f000 && w&0x02000010 != 0x02000010: // ldr pc
		return loadOfPC(base, w&(1<<25) != 0)
	case w&0x0c00f000 == 0x0000f000:
		return arithmeticOnPC(w)
	}
	return FallThrough
}

func jumpThrough(register uint32) Ending {
	switch register {
	case lr:
		return Return
	case pc:
		return Branch
	}
	return Jump
}

func loadOfPC(base uint32, indexed bool) Ending {
	switch {
	case base == sp:
		return Return
	case base == pc || indexed:
		return Branch
	}
	return Jump
}

func arithmeticOnPC(w uint32) Ending {
	switch {
	case w&0x02000090 == 0x00000090, w&0x01800000 == 0x01000000: // multiplies, comparisons, msr
		return FallThrough
	case w&(1<<20) != 0: // movs pc, subs pc
		return ExceptionReturn
	case w&0x0ffffff0 == 0x01a0f000: // mov pc
		return jumpThrough(w & 0xf)
	case w>>16&0xf == lr:
		return Return
	}
	return Branch
}
