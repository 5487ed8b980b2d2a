package isa

// The system calls of ARM Linux.
const armExit, armSigreturn, armRTSigreturn = 1, 119, 173

// Code describes ARM instructions in user mode. The kernel's helpers, whose code
// an emulator does not show, all return.
func (a *ARM) Code(address uint64, code []uint32) Code {
	const helpers = 0xffff0f00
	if address >= helpers {
		return Code{Block: newBlock(address, 0, Return)}
	}
	c := Code{Block: a.Block(address, code)}
	switch w, pc := code[len(code)-1], c.End()+4; {
	case w&0xfe000000 == 0xfa000000: // blx label
		c.goTo(c.Ending, pc, signed(w, 24)*4+int64(w>>23&2))
	case w&0x0e000000 == 0x0a000000: // b, bl
		c.goTo(c.Ending, pc, signed(w, 24)*4)
	case w&0x0f000000 == 0x0f000000 && w>>28 != 0xf: // svc
		c.SystemCall = OtherCall
		for _, w := range code {
			if w&0xffffff00 == 0xe3a07000 { // mov r7
				c.SystemCall = systemCallOf(w&0xff, armExit, armSigreturn, armRTSigreturn)
			}
		}
	}
	return c
}

// ThumbCode is Code for Thumb instructions, each of one halfword or two.
func (a *ARM) ThumbCode(address uint64, code []uint32) Code {
	var halfwords []uint32
	for _, w := range code {
		if w > 0xffff {
			halfwords = append(halfwords, w>>16)
		}
		halfwords = append(halfwords, w&0xffff)
	}
	c := Code{Block: a.ThumbBlock(address, halfwords)}
	switch w, pc := code[len(code)-1], c.End()+2; {
	case w > 0xffff:
		c.wideTarget(w>>16, w&0xffff)
	case w&0xff00 == 0xdf00: // svc
		c.SystemCall = OtherCall
		for _, w := range code {
			if w&^0xff == 0x2700 || w&^0xff == 0xf04f0700 { // mov r7
				c.SystemCall = systemCallOf(w&0xff, armExit, armSigreturn, armRTSigreturn)
			}
		}
	case w&0xf000 == 0xd000 && w < 0xde00: // b with a condition
		c.goTo(c.Ending, pc, signed(w, 8)*2)
	case w&0xf800 == 0xe000: // b
		c.goTo(c.Ending, pc, signed(w, 11)*2)
	case w&0xf500 == 0xb100: // cbz
		c.goTo(c.Ending, pc, int64(w>>3&0x40|w>>2&0x3e))
	}
	return c
}

func (c *Code) wideTarget(first, second uint32) {
	if first&0xf800 != 0xf000 || second&0x8000 == 0 || c.Ending == FallThrough || c.Ending == ExceptionReturn {
		return
	}
	sign, j1, j2, low := first>>10&1, second>>13&1, second>>11&1, second&0x7ff<<1
	far := signed(sign<<24|(1^j1^sign)<<23|(1^j2^sign)<<22|first&0x3ff<<12|low, 25)
	switch pc := c.End(); second & 0x5000 {
	case 0: // b with a condition
		c.goTo(c.Ending, pc, signed(sign<<20|j2<<19|j1<<18|first&0x3f<<12|low, 21))
	case 0x4000: // blx
		c.goTo(c.Ending, pc&^3, far)
	default: // b, bl
		c.goTo(c.Ending, pc, far)
	}
}
