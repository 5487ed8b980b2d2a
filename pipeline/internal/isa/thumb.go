package isa

import "math/bits"

const thumbMovLRPC = 0x46fe

// isWide reports whether a halfword begins a 32-bit Thumb instruction.
func isWide(h uint32) bool { return h >= 0xe800 }

// nextThumb puts the first halfword of a wide instruction in the high bits. A page
// end can split a BL, which leaves each of its halves as an instruction.
func nextThumb(code []byte) (uint32, int) {
	w, _ := nextWord(code)
	if isWide(w&0xffff) && len(code) >= 4 {
		return w<<16 | w>>16, 4
	}
	return w & 0xffff, 2
}

func describeThumb(d *Decoder, c *Code, code []uint32) {
	var popped uint32
	at := c.Address
	for _, w := range code {
		at += 2
		switch {
		case w > 0xffff:
			at += 2
		case w&0xff00 == 0xbc00: // pop
			popped |= w & 0xff
		case w == thumbMovLRPC:
			d.rememberLink(at, at+2)
		}
	}
	last := len(code) - 1
	w := code[last]
	jump := c.End() - 2
	switch {
	case w > 0xffff:
		jump -= 2
		c.Ending = wideEnding(w>>16, w&0xffff)
		c.wideTarget(w>>16, w&0xffff)
	case isWide(w) && w&0xf800 != 0xf000: // the second half of a split bl
		c.Ending = Call
	case w&0xff00 == 0xdf00: // svc
		c.Traps = true
		for _, w := range code {
			if w&^0xff == 0x2700 || w&^0xff == 0xf04f0700 { // mov r7
				c.Number = int(w & 0xff)
			}
		}
	default:
		c.Ending = narrowEnding(w, popped)
		c.narrowTarget(w)
	}
	if c.leaves() && endsUnderIT(code) {
		c.Conditional = true
	}
	if last == 0 || code[last-1] == thumbMovLRPC {
		d.callIfLinked(c, jump)
	}
}

// endsUnderIT reports whether an IT instruction puts a condition on the last one.
func endsUnderIT(code []uint32) bool {
	last := len(code) - 1
	for i := last - 1; i >= max(last-4, 0); i-- {
		if w := code[i]; w&^0xff == 0xbf00 && w&0xf != 0 {
			covered := 4 - bits.TrailingZeros32(w)
			return last-i <= covered && w>>4&0xf < always
		}
	}
	return false
}

func (c *Code) narrowTarget(h uint32) {
	switch pc := c.End() + 2; {
	case h&0xf000 == 0xd000 && h < 0xde00: // b with a condition
		c.branchIf(true, pc, signed(h, 8)*2)
	case h&0xf800 == 0xe000: // b
		c.goTo(c.Ending, pc, signed(h, 11)*2)
	case h&0xf500 == 0xb100: // cbz
		c.branchIf(true, pc, int64(h>>3&0x40|h>>2&0x3e))
	}
}

func (c *Code) wideTarget(first, second uint32) {
	if first&0xf800 != 0xf000 || second&0x8000 == 0 || c.Ending == FallThrough || c.Ending == ExceptionReturn {
		return
	}
	sign := first >> 10 & 1
	j1, j2 := second>>13&1, second>>11&1
	low := second & 0x7ff << 1
	far := signed(sign<<24|(1^j1^sign)<<23|(1^j2^sign)<<22|first&0x3ff<<12|low, 25)
	switch pc := c.End(); second & 0x5000 {
	case 0: // b with a condition
		c.branchIf(true, pc, signed(sign<<20|j2<<19|j1<<18|first&0x3f<<12|low, 21))
	case 0x4000: // blx
		c.goTo(c.Ending, pc&^3, far)
	default: // b, bl
		c.goTo(c.Ending, pc, far)
	}
}

// narrowEnding is told which low registers the block has popped: on ARMv4T,
// "pop {r1}; bx r1" is how a function returns.
func narrowEnding(h, popped uint32) Ending {
	register := h >> 3 & 0xf
	switch {
	case h&0xff87 == 0x4780: // blx
		return Call
	case h&0xff00 == 0xbd00, h == 0x46f7: // pop with pc; mov pc, lr
		return Return
	case h&0xff87 == 0x4700: // bx
		if popped>>register&1 != 0 {
			return Return
		}
		return jumpThrough(register)
	case h&0xfd87 == 0x4487, h&0xf500 == 0xb100, h&0xf800 == 0xe000: // mov pc, add pc; cbz; b
		return Branch
	case h&0xf000 == 0xd000 && h < 0xde00: // b with a condition
		return Branch
	}
	return FallThrough
}

func wideEnding(first, second uint32) Ending {
	switch {
	case first == 0xf3de && second&0xff00 == 0x8f00: // subs pc, lr
		return ExceptionReturn
	case first&0xf800 == 0xf000 && second&0x8000 != 0:
		if second&0x4000 != 0 { // bl, blx
			return Call
		}
		if second&0x1000 != 0 || first&0x0380 != 0x0380 {
			return Branch
		}
	case (first&0xffd0 == 0xe890 || first&0xffd0 == 0xe910) && second>>pc&1 != 0: // ldm with pc
		return Return
	case first&0xff70 == 0xf850 && second>>12 == pc: // ldr pc
		return loadOfPC(first&0xf, first&0x80 == 0 && second&0x0fc0 == 0)
	case first&0xfff0 == 0xe8d0 && second&0xffe0 == 0xf000: // tbb, tbh
		return Branch
	}
	return FallThrough
}
