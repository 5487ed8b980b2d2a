package isa

import (
	"encoding/binary"
	"testing"
)

// The values and targets are those that QEMU and objdump print.
func TestEndingsAndTargets(t *testing.T) {
	for name, c := range map[string]struct {
		set     Set
		address uint64
		value   uint32
		ending  Ending
		target  uint64
	}{
		"aarch64 bl":      {AArch64, 0x550283cc50, 0x97ffeeac, Call, 0x5502838700},
		"aarch64 b":       {AArch64, 0x5502838bf4, 0x17fffee9, Branch, 0x5502838798},
		"aarch64 b.ne":    {AArch64, 0x5502838894, 0x54002521, Branch, 0x5502838d38},
		"aarch64 cbnz":    {AArch64, 0x55028387a0, 0xb5ffff00, Branch, 0x5502838780},
		"aarch64 tbz":     {AArch64, 0x5502837624, 0x369006a0, Branch, 0x55028376f8},
		"aarch64 blr":     {AArch64, 0x1000, 0xd63f0040, Call, NoAddress},
		"aarch64 blraa":   {AArch64, 0x1000, 0xd73f0822, Call, NoAddress},
		"aarch64 br":      {AArch64, 0x1000, 0xd61f0220, Jump, NoAddress},
		"aarch64 br x30":  {AArch64, 0x1000, 0xd61f03c0, Return, NoAddress},
		"aarch64 ret":     {AArch64, 0x1000, 0xd65f03c0, Return, NoAddress},
		"aarch64 retaa":   {AArch64, 0x1000, 0xd65f0bff, Return, NoAddress},
		"aarch64 paciasp": {AArch64, 0x1000, 0xd503233f, FallThrough, NoAddress},
		"riscv jal":       {RISCV64, 0x4002814d14, 0xa35fe0ef, Call, 0x4002813748},
		"riscv j":         {RISCV64, 0x4002816576, 0xa9eff06f, Branch, 0x4002815814},
		"riscv c.j":       {RISCV64, 0x4002814daa, 0xb181, Branch, 0x40028149ea},
		"riscv c.beqz":    {RISCV64, 0x40028149b2, 0xc3b1, Branch, 0x40028149f6},
		"riscv c.bnez":    {RISCV64, 0x40028149f4, 0xf3fd, Branch, 0x40028149da},
		"riscv bne":       {RISCV64, 0x40028166e2, 0xda091f63, Branch, 0x4002815ca0},
		"riscv c.jalr":    {RISCV64, 0x1000, 0x9402, Call, NoAddress},
		"riscv PLT jalr":  {RISCV64, 0x1000, 0x000e0367, Jump, NoAddress},
		"riscv ret":       {RISCV64, 0x1000, 0x8082, Return, NoAddress},
		"riscv jr t0":     {RISCV64, 0x1000, 0x8282, Return, NoAddress},
		"riscv ebreak":    {RISCV64, 0x1000, 0x9002, FallThrough, NoAddress},
		"arm bl":          {ARM, 0x40c, 0xeb000039, Call, 0x4f8},
		"arm blx":         {ARM, 0x858, 0xfafffffc, Call, 0x850},
		"arm b":           {ARM, 0x510, 0xeaffffd0, Branch, 0x458},
		"arm b to 0":      {ARM, 0x8, 0xeafffffc, Branch, 0},
		"thumb bl":        {Thumb, 0x474, 0xf000f8ee, Call, 0x654},
		"thumb b.w":       {Thumb, 0x70a, 0xf7ffbf87, Branch, 0x61c},
		"thumb bne":       {Thumb, 0x668, 0xd1f8, Branch, 0x65c},
		"thumb b":         {Thumb, 0x974, 0xe007, Branch, 0x986},
		"thumb cbz":       {Thumb, 0x6b4, 0xb140, Branch, 0x6c8},
	} {
		got := new(Decoder).Decode(c.set, c.address, bytesOf(c.set, c.value))
		if got.Ending != c.ending || got.Target != c.target {
			t.Errorf("%s: ending %d at %#x, want %d at %#x", name, got.Ending, got.Target, c.ending, c.target)
		}
	}
}

// bytesOf lays out instructions that are given by their values.
func bytesOf(set Set, values ...uint32) (code []byte) {
	le := binary.LittleEndian
	for _, w := range values {
		switch {
		case (set == Thumb || set == CortexM) && w > 0xffff:
			code = le.AppendUint32(code, w<<16|w>>16)
		case (set == Thumb || set == CortexM), (set == RISCV64 || set == RISCV32) && w&3 != 3:
			code = le.AppendUint16(code, uint16(w))
		default:
			code = le.AppendUint32(code, w)
		}
	}
	return code
}
