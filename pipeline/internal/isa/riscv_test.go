package isa

import "testing"

func TestRISCVWidthsAndExtensions(t *testing.T) {
	const popret, nop = 0xbe42, 0x0001
	both := []Set{RISCV32, RISCV64}
	for name, c := range map[string]struct {
		sets   []Set
		code   []uint32
		ending Ending
		target uint64
	}{
		"c.jal":                     {both[:1], []uint32{0x2021}, Call, 0x1008},
		"c.addiw":                   {both[1:], []uint32{0x2505}, FallThrough, NoAddress},
		"cm.popret":                 {both, []uint32{nop, popret}, Return, NoAddress},
		"cm.popretz":                {both, []uint32{0xbc42}, Return, NoAddress},
		"cm.pop":                    {both, []uint32{0xba42}, FallThrough, NoAddress},
		"cm.push":                   {both, []uint32{0xb842}, FallThrough, NoAddress},
		"c.fsdsp within a block":    {both, []uint32{popret, nop}, FallThrough, NoAddress},
		"cm.jt 31":                  {both, []uint32{0xa07e}, Branch, NoAddress},
		"cm.jalt 32":                {both, []uint32{0xa082}, Call, NoAddress},
		"far call":                  {both, []uint32{0x00002097, 0xff0080e7}, Call, 0x2ff0},
		"far tail call":             {both, []uint32{0x00002317, 0x01030067}, Jump, 0x3010},
		"far call that wraps":       {both[:1], []uint32{0xffffe097, 0x000080e7}, Call, 0xfffff000},
		"auipc of another register": {both, []uint32{0x00002317, 0x000080e7}, Call, NoAddress},
		"PLT":                       {both, []uint32{0x00002e17, 0x000e2e03, 0x000e0367}, Jump, NoAddress},
	} {
		for _, in := range c.sets {
			got := new(Decoder).Decode(in, 0x1000, bytesOf(in, c.code...))
			if got.Ending != c.ending || got.Target != c.target {
				t.Errorf("%s in set %d: got %+v, want %+v", name, in, got, c)
			}
		}
	}
}
