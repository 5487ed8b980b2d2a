package isa

const thumbMovLRPC = 0x46fe

// isWide reports whether a halfword begins a 32-bit Thumb instruction.
func isWide(h uint32) bool { return h >= 0xe800 }

// ThumbBlock classifies Thumb and Thumb-2 halfwords.
func (a *ARM) ThumbBlock(address uint64, code []uint32) Block {
	b := newBlock(address, 2*len(code), FallThrough)
	var previous, popped uint32
	for i := 0; i < len(code); i++ {
		h, here := code[i], address+2*uint64(i)
		switch {
		case isWide(h) && i+1 < len(code):
			i++
			b.Ending = wideEnding(h, code[i])
		case isWide(h):
			// Half of a BL that a page end has split: the second half makes the call.
			if b.Ending = Call; h&0xf800 == 0xf000 {
				b.Ending = FallThrough
			}
		default:
			b.Ending = narrowEnding(h, popped)
		}
		if h&0xff00 == 0xbc00 {
			popped |= h & 0xff
		}
		if h == thumbMovLRPC {
			a.rememberLink(here+2, here+4)
		}
		if i == len(code)-1 {
			link, linked := a.links[here]
			b = a.callIfLinked(b, link, linked && (previous == thumbMovLRPC || here == address))
		}
		previous = h
	}
	return b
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
