package isa

func describeAArch64(_ *Decoder, c *Code, code []uint32) {
	const lr = 30
	w := code[len(code)-1]
	at := c.End() - 4
	switch register := w >> 5 & 0x1f; {
	case w&0xfc000000 == 0x94000000: // bl
		c.goTo(Call, at, signed(w, 26)*4)
	case w&0xfc000000 == 0x14000000: // b
		c.goTo(Branch, at, signed(w, 26)*4)
	case w&0xff000000 == 0x54000000: // b with a condition
		c.branchIf(w&0xf < always, at, signed(w>>5, 19)*4)
	case w&0x7e000000 == 0x34000000: // cbz
		c.branchIf(true, at, signed(w>>5, 19)*4)
	case w&0x7e000000 == 0x36000000: // tbz
		c.branchIf(true, at, signed(w>>5, 14)*4)
	// Each of the next three also comes with pointer authentication.
	case w&0xfeff0000 == 0xd63f0000: // blr
		c.Ending = Call
	case w&0xffff0000 == 0xd65f0000, w&0xfeff0000 == 0xd61f0000 && register == lr, // ret
		w&0xffc0001f == 0x5500001f: // retaasppc
		c.Ending = Return
	case w&0xfeff0000 == 0xd61f0000: // br
		c.Ending = Jump
	case w&0xfffff3e0 == 0xd69f03e0: // eret
		c.Ending = ExceptionReturn
	case w&0xffe0001f == 0xd4000001: // svc
		c.Traps = true
		for _, w := range code {
			if w&0x7fe0001f == 0x52800008 { // movz x8
				c.Number = int(w >> 5 & 0xffff)
			}
		}
	}
}
