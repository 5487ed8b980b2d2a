package isa

import "slices"

// smallestARMPage is the size at whose multiples QEMU may close a block, even in the middle of a Thumb BL.
const smallestARMPage = 1024

// ARMOrThumb says which of the two a block is, for a source that does not. firstSize is the size of the first
// instruction and instructions is their count; each is 0 if unknown. Where these prove nothing the answer is a guess,
// which is better if every block so far was passed to this Decoder's Decode.
func (d *Decoder) ARMOrThumb(address uint64, code []byte, firstSize, instructions int) Set {
	if d.modes == nil {
		d.modes = map[uint64]Set{}
	}
	switch {
	case len(code) == 0, string(code) == "\x00\x00\x00\x00": // one of the kernel's helpers, which a log shows as zeros
		return ARM
	case address%4 != 0, len(code)%4 != 0, firstSize == 2, instructions != 0 && instructions != len(code)/4:
		return Thumb
	}
	if _, size := nextThumb(code); firstSize == 4 && size == 2 {
		return ARM
	}
	arm, thumb := readAs(ARM, address, code), readAs(Thumb, address, code)
	implied, isImplied := d.modes[address]
	switch {
	case instructions != 0 && instructions != thumb.Instructions:
		return ARM
	case arm.possible != thumb.possible:
		return armIf(arm.possible)
	case isImplied:
		return implied
	case arm.ends != thumb.ends:
		return armIf(arm.ends)
	case arm.Conditional && arm.Target == NoAddress && thumb.Conditional:
		return Thumb // Its wide conditional branch looks like ARM arithmetic on pc.
	case arm.ends && arm.distance() != thumb.distance():
		// Each set's branches can look like the other's, but then they seem to go far away.
		return armIf(arm.distance() < thumb.distance())
	}
	return armIf(code[len(code)-1]>>4 == always)
}

func armIf(isARM bool) Set {
	if isARM {
		return ARM
	}
	return Thumb
}

// reading is a block as one of the two sets would have it.
type reading struct {
	Code
	// possible is false if the block runs on past a branch, or stops within an instruction.
	possible bool
	// ends means that the last instruction is a likely reason for the block to end.
	ends bool
}

func readAs(in Set, address uint64, code []byte) reading {
	var d Decoder // A wrong reading must leave nothing in the run's Decoder.
	r := reading{Code: d.Decode(in, address, code)}
	body, last := d.words[:r.Instructions-1], d.words[r.Instructions-1]
	if in == ARM {
		r.possible = !slices.ContainsFunc(body, isARMBranch)
		// Thumb's pop.w can look like an svc, but not like the one that Linux programs use.
		isSystemCall := r.Traps && last&0xffffff == 0
		isPageEnd := r.End()%smallestARMPage == 0 && last>>28 == always
		r.ends = r.Ending != FallThrough || isSystemCall || isPageEnd && !isThumbBLX(last<<16|last>>16)
		return r
	}
	isCut := last <= 0xffff && isWide(last) && r.Instructions > 1 && r.End()%smallestARMPage != 0
	r.possible = !isCut && !slices.ContainsFunc(body, isThumbBranch)
	r.ends = r.leaves() && (!isThumbBLX(last) || last&1 == 0) // An odd blx is undefined.
	return r
}

// distance is how far the block's branch goes, or 0 if it has no fixed target.
func (r *reading) distance() uint64 {
	if r.Target == NoAddress {
		return 0
	}
	return min(r.Target-r.End(), r.End()-r.Target)
}

func isARMBranch(w uint32) bool { return armEnding(w) != FallThrough }

func isThumbBranch(w uint32) bool {
	if w > 0xffff {
		return wideEnding(w>>16, w&0xffff) != FallThrough
	}
	return narrowEnding(w, 0) != FallThrough
}

func isThumbBLX(w uint32) bool { return w&0xf800d000 == 0xf000c000 }

// rememberModes notes the mode of each place that a block is known to lead to.
func (d *Decoder) rememberModes(in Set, c *Code, last uint32) {
	const thumbBXPC = 0x4778
	switch {
	case in == ARM && last&0xfe000000 == 0xfa000000: // blx label
		d.modes[c.Target] = Thumb
	case in == Thumb && isThumbBLX(last):
		d.modes[c.Target] = ARM
	case in == Thumb && last == thumbBXPC:
		d.modes[c.End()+2] = ARM
	case c.Target != NoAddress:
		d.modes[c.Target] = in
	}
	if c.Conditional || c.Ending == FallThrough {
		d.modes[c.End()] = in
	}
	// A call may never return, and what follows it is then another function: a branch to there knows better.
	if _, isKnown := d.modes[c.Link()]; c.Ending == Call && !isKnown {
		d.modes[c.Link()] = in
	}
}
