package isa

import "testing"

func TestCortexMLoopsAreNotCalls(t *testing.T) {
	for name, c := range map[string]struct {
		value  uint32
		ending Ending
		target uint64
	}{
		"dls":   {0xf040e001, FallThrough, NoAddress},
		"wls":   {0xf040c005, Branch, 0x100c},
		"le":    {0xf00fc805, Branch, 0xffa},
		"letp":  {0xf01fc805, Branch, 0xffa},
		"bl":    {0xf000f802, Call, 0x1008},
		"blxns": {0x479c, Call, NoAddress},
		"bxns":  {0x4774, Return, NoAddress},
	} {
		got := new(Decoder).Decode(CortexM, 0x1000, bytesOf(CortexM, c.value))
		if got.Ending != c.ending || got.Target != c.target || got.Conditional != (c.ending == Branch) {
			t.Errorf("%s: got %+v, want %+v", name, got, c)
		}
	}
}
