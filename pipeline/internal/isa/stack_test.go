package isa

import "testing"

func TestStackEffects(t *testing.T) {
	moves := func(change, lowest int32) StackEffect {
		return StackEffect{Change: change, Lowest: lowest, Known: true}
	}
	replaced := StackEffect{Replaces: true}
	for name, c := range map[string]struct {
		set  Set
		code []uint32
		want StackEffect
	}{
		"push, sub, add":          {CortexM, []uint32{0xb510, 0xb084, 0xb004}, moves(-8, -24)},
		"wide push and vpush":     {CortexM, []uint32{0xe92d4ff0, 0xed2d8b02}, moves(-44, -44)},
		"sub.w of 1024":           {CortexM, []uint32{0xf5ad6d80}, moves(-1024, -1024)},
		"conditional pop":         {CortexM, []uint32{0xbf08, 0xbd10}, StackEffect{Change: 8}},
		"msr psp":                 {CortexM, []uint32{0xf3808809}, replaced},
		"frame of variable size":  {CortexM, []uint32{0x466a, 0x1ad3, 0xaf00, 0x469d}, StackEffect{}},
		"exchange of stacks":      {CortexM, []uint32{0x466a, 0x468d}, replaced},
		"copy that is loaded":     {CortexM, []uint32{0x466a, 0x680a, 0x4695}, replaced},
		"arm push":                {ARM, []uint32{0xe92d4010}, moves(-8, -8)},
		"stp and ldp":             {AArch64, []uint32{0xa9be7bfd, 0xa8c27bfd}, moves(0, -32)},
		"mov sp, x0":              {AArch64, []uint32{0x9100001f}, replaced},
		"msr sp_el0":              {AArch64, []uint32{0xd5184101}, replaced},
		"c.addi and addi":         {RISCV32, []uint32{0x1141, 0xc0010113}, moves(-1040, -1040)},
		"c.addi16sp":              {RISCV64, []uint32{0x7119}, moves(-128, -128)},
		"sub sp, sp, t1":          {RISCV32, []uint32{0x40610133}, StackEffect{}},
		"large frame on AArch64":  {AArch64, []uint32{0xd290000c, 0xcb2c63ff}, moves(-32768, -32768)},
		"large frame on RISC-V":   {RISCV64, []uint32{0xffff02b7, 0x00510133}, moves(-65536, -65536)},
		"pushes on another stack": {RISCV32, []uint32{0x812a, 0x1141}, StackEffect{Change: -16, Replaces: true}},
	} {
		if got := StackEffectOf(c.set, bytesOf(c.set, c.code...)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestStackEffectsOnX86(t *testing.T) {
	for name, c := range map[string]struct {
		code string
		want StackEffect
	}{
		"push rbp; sub rsp, 0x800": {"\x55\x48\x81\xec\x00\x08\x00\x00", StackEffect{Change: -0x808, Lowest: -0x808}},
		"mov rsp, [rdi]":           {"\x48\x8b\x27", StackEffect{Replaces: true}},
		"mov rsp, rax":             {"\x48\x89\xc4", StackEffect{Replaces: true}},
		"mov r12, rax":             {"\x49\x89\xc4", StackEffect{}},
		"lea rsp, [rsp+8]":         {"\x48\x8d\x64\x24\x08", StackEffect{}},
	} {
		if got := StackEffectOf(X86, []byte(c.code)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
