package plugin

import (
	"encoding/binary"
	"testing"
)

func TestATasksBoundsComeFromItsRecord(t *testing.T) {
	const record = 0x5000
	for name, c := range map[string]struct {
		kernel            Kernel
		low, sizeOrEnd    uint64
		wantLow, wantHigh uint64
	}{
		"a size, before another member": {Kernel{sizeBytes: 4}, 0x1000, 0xffff_0000_0400, 0x1000, 0x1400},
		"an end that was aligned down":  {Kernel{aboveEnd: 8}, 0x1000, 0x13f8, 0x1000, 0x1400},
		"the record at the top":         {Kernel{}, 0x4c00, 0x5050, 0x4c00, record},
		"no end":                        {Kernel{mainLow: 0x400, mainEnd: 0x800}, 0x1000, 0, 0x1000, 0},
		"no end, on main's stack":       {Kernel{mainLow: 0x400, mainEnd: 0x800}, 0x400, 0, 0x400, 0x800},
		"not filled in yet":             {Kernel{sizeBytes: 4}, 0, 0x400, 0, 0},
	} {
		read := binary.LittleEndian.AppendUint64(nil, c.low)
		read = binary.LittleEndian.AppendUint64(read, c.sizeOrEnd)
		if got := c.kernel.note(1, record, read); got.Value != c.wantLow || got.Other != c.wantHigh {
			t.Errorf("%s: got %#x to %#x, want %#x to %#x", name, got.Value, got.Other, c.wantLow, c.wantHigh)
		}
	}
}
