package isa

import "testing"

func TestConditionalEndings(t *testing.T) {
	for name, c := range map[string]struct {
		set  Set
		code []uint32
		want bool
	}{
		"arm popne {pc}":           {ARM, []uint32{0x18bd8010}, true},
		"arm pop {pc}":             {ARM, []uint32{0xe8bd8010}, false},
		"arm blx":                  {ARM, []uint32{0xfafffffe}, false},
		"arm movne":                {ARM, []uint32{0x13a00000}, false},
		"thumb bne":                {Thumb, []uint32{0xd1f8}, true},
		"thumb beq.w":              {Thumb, []uint32{0xf0008080}, true},
		"thumb cbz":                {Thumb, []uint32{0xb140}, true},
		"thumb itt; moveq; bxeq":   {Thumb, []uint32{0xbf04, 0x2000, 0x4770}, true},
		"thumb it; moveq; bx":      {Thumb, []uint32{0xbf08, 0x2000, 0x4770}, false},
		"thumb nop; bx":            {Thumb, []uint32{0xbf00, 0x4770}, false},
		"aarch64 b.ne":             {AArch64, []uint32{0x54002521}, true},
		"aarch64 tbz":              {AArch64, []uint32{0x369006a0}, true},
		"aarch64 b":                {AArch64, []uint32{0x17fffee9}, false},
		"riscv bne":                {RISCV64, []uint32{0xda091f63}, true},
		"riscv c.beqz":             {RISCV32, []uint32{0xc3b1}, true},
		"riscv c.j":                {RISCV64, []uint32{0xb181}, false},
		"riscv c.fsdsp, cm.popret": {RISCV64, []uint32{0xbe42}, true},
	} {
		if got := new(Decoder).Decode(c.set, 0x1000, bytesOf(c.set, c.code...)).Conditional; got != c.want {
			t.Errorf("%s: Conditional is %t", name, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(uint64(0x1000), []byte("\x1e\xff\x2f\xe1"))
	f.Add(uint64(0), []byte("\xb8\x3c\x00\x00\x00\x0f\x05"))
	f.Add(NoAddress, []byte("ffffffffffffff\x62ffff"))
	f.Fuzz(func(t *testing.T, address uint64, code []byte) {
		var d Decoder
		d.ARMOrThumb(address, code, 0, 0)
		for in := range Set(len(sets)) {
			count, total := 0, 0
			for size := range Sizes(in, code) {
				count++
				total += size
			}
			c := d.Decode(in, address, code)
			if count != c.Instructions || total != len(code) || c.Conditional && !c.leaves() {
				t.Errorf("set %d: %d instructions of %d bytes, decoded as %+v", in, count, total, c)
			}
		}
	})
}
