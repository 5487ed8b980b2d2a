package isa

func nextRISCV(code []byte) (uint32, int) {
	w, _ := nextWord(code)
	if w&3 == 3 {
		return w, 4
	}
	return w & 0xffff, 2
}

func describeRISCV(_ *Decoder, c *Code, code []uint32) {
	const ecall = 0x73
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
		c.goTo(Branch, at, signed(w>>31<<12|w>>25&0x3f<<5|w>>8&0xf<<1|w>>7&1<<11, 13))
	case w&0x707f == 0x67: // jalr
		c.Ending = registerJump(rd, w>>15&0x1f)
	case w&0xe003 == 0xa001: // c.j
		offset := w>>1&0xb40 | w>>7&0x10 | w<<2&0x400 | w<<1&0x80 | w>>2&0xe | w<<3&0x20
		c.goTo(Branch, at, signed(offset, 12))
	case w&0xc003 == 0xc001: // c.beqz, c.bnez
		c.goTo(Branch, at, signed(w>>4&0x100|w>>7&0x18|w<<1&0xc0|w>>2&6|w<<3&0x20, 9))
	case w&0xe07f == 0x8002 && rd != 0: // c.jr, c.jalr
		c.Ending = registerJump(w>>12&1, rd)
	case w == ecall:
		c.Traps = true
		for _, w := range code {
			if w&0xfffff == 0x00893 { // li a7
				c.Number = int(w >> 20)
			}
		}
	}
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
