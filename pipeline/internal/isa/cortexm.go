package isa

// describeCortexM reads Thumb code of the M profile. That has no ARM state, so the encodings
// of BLX to a fixed address are free, and Armv8.1-M uses them for its low-overhead loops.
func describeCortexM(d *Decoder, c *Code, code []uint32) {
	describeThumb(d, c, code)
	w := code[len(code)-1]
	first, second := w>>16, w&0xffff
	switch {
	case w&0xffffff87 == 0x4784: // blxns
		c.Ending = Call
	case w&0xffffff87 == 0x4704: // bxns
		c.Ending = jumpThrough(w >> 3 & 0xf)
	case first&0xf800 != 0xf000 || second&0xd001 != 0xc001:
	case second&0x2000 != 0: // dls, lctp, vctp and the branch futures
		c.Ending = FallThrough
		c.Target = NoAddress
		c.Conditional = false
	default:
		distance := int64(second&0x7fe<<1 | second>>11&1<<1)
		if first&0xffcf == 0xf00f { // le and letp go back; wls goes forward
			distance = -distance
		}
		c.branchIf(true, c.End(), distance)
	}
}
