package isa

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Linkage is what a block's own code shows of dynamic linking. It knows the sequences that linkers and
// compilers write, and is no interpreter, so its addresses are to be checked against a file's relocations.
type Linkage struct {
	// Slot is the address from which the closing branch or call takes its target, or NoAddress.
	Slot uint64
	// Binds means that the block is the head of a PLT, which jumps to the lazy-binding resolver.
	Binds bool
	// Addresses are those that it computes from the program counter.
	Addresses []uint64
}

// Linkage describes the block whose bytes begin at an address.
func (d *Decoder) Linkage(in Set, address uint64, code []byte) Linkage {
	d.words = slices.AppendSeq(d.words[:0], values(in, code))
	l := Linkage{Slot: NoAddress}
	if len(d.words) == 0 {
		return l
	}
	switch in {
	case ARM:
		l.readARM(address, d.words)
	case AArch64:
		l.readAArch64(address, d.words)
	case RISCV64, RISCV32:
		l.readRISCV(address, d.words)
	case X86:
		l.readX86(address, code, d.words)
	case Thumb: // its calls go through ARM entries
	}
	return l
}

func (l *Linkage) readARM(address uint64, words []uint32) {
	var ip uint32
	for i, w := range words {
		constant := bits.RotateLeft32(w&0xff, -2*int(w>>8&0xf))
		switch w &^ 0xfff {
		case 0xe28fc000: // add ip, pc, #constant
			ip = uint32(address) + 4*uint32(i) + 8 + constant
		case 0xe28cc000: // add ip, ip, #constant
			ip += constant
		case 0xe5bcf000: // ldr pc, [ip, #offset]!
			l.Slot = uint64(ip + w&0xfff)
		case 0xe5bef000: // ldr pc, [lr, #offset]!
			l.Binds = true
		}
	}
}

// registers holds, for each, the address that it was given and the slot that it was loaded from. 0 is unknown.
type registers [32]struct{ address, slot uint64 }

func (r *registers) set(number uint32, address, slot uint64) {
	r[number].address = address
	r[number].slot = slot
}

func (l *Linkage) readAArch64(address uint64, words []uint32) {
	const saveSlotAndLink, jumpToX17 = 0xa9bf7bf0, 0xd61f0220 // stp x16, x30, [sp, #-16]!; br x17
	l.Binds = words[len(words)-1] == jumpToX17 && slices.Contains(words, saveSlotAndLink)
	var r registers
	for i, w := range words {
		to, from, constant := w&31, r[w>>5&31], uint64(w>>10&0xfff)
		switch {
		case w&0x9f000000 == 0x90000000: // adrp
			pages := signed(w>>5&0x7ffff<<2|w>>29&3, 21)
			r.set(to, (address+4*uint64(i))&^0xfff+uint64(pages<<12), 0)
		case w&0xffc00000 == 0x91000000 && from.address != 0: // add
			r.set(to, from.address+constant, 0)
			l.Addresses = append(l.Addresses, from.address+constant)
		case w&0xffc00000 == 0xf9400000 && from.address != 0: // ldr
			r.set(to, 0, from.address+8*constant)
		case w&0xffdffc1f == 0xd61f0000 && from.slot != 0: // br, blr
			l.Slot = from.slot
		case w&0x1c000000 == 0x14000000: // other branches write no register
		case w&0xffe0ffe0 == 0xaa0003e0: // mov
			r[to] = r[w>>16&31]
		default:
			r.set(to, 0, 0)
		}
	}
}

func (l *Linkage) readRISCV(address uint64, words []uint32) {
	const slotLessEntry, jumpToT3 = 0x41c30333, 0x000e0067 // sub t1, t1, t3; jr t3
	l.Binds = words[len(words)-1] == jumpToT3 && slices.Contains(words, slotLessEntry)
	var r registers
	for _, w := range words {
		to, from, constant := w>>7&31, r[w>>15&31], uint64(signed(w>>20, 12))
		switch {
		case w&0x7f == 0x17: // auipc
			r.set(to, address+uint64(signed(w&^0xfff, 32)), 0)
		case w&0x707f == 0x13 && from.address != 0: // addi
			r.set(to, 0, 0)
			l.Addresses = append(l.Addresses, from.address+constant)
		case w&0x607f == 0x2003 && from.address != 0: // lw, ld
			r.set(to, 0, from.address+constant)
		case w&0x7f == 0x67 && from.slot != 0: // jalr
			l.Slot = from.slot
		case w&0xe07f == 0x8002 && r[to].slot != 0: // c.jr, c.jalr
			l.Slot = r[to].slot
		default:
			r.set(to, 0, 0)
		}
		address += 2
		if w&3 == 3 {
			address += 2
		}
	}
}

func (l *Linkage) readX86(address uint64, code []byte, sizes []uint32) {
	const distanceBytes = 4
	pushes := false
	for _, size := range sizes {
		if int(size) > len(code) {
			return
		}
		x := parseX86(code)
		instruction := code[:size]
		code = code[size:]
		address += uint64(size)
		isRelative := x.modRM&0xc7 == 0x05 && size > distanceBytes
		if !isRelative {
			continue
		}
		operand := address + uint64(int32(binary.LittleEndian.Uint32(instruction[size-distanceBytes:])))
		switch {
		case x.opcode == 0x8d: // lea
			l.Addresses = append(l.Addresses, operand)
		case bytes.HasPrefix(instruction, []byte{0xff, 0x35}): // push
			pushes = true
		case x.opcode == 0xff && (x.reg() == 2 || x.reg() == 4): // call, jmp
			l.Slot = operand
			l.Binds = pushes && x.reg() == 4
		}
	}
}
