package isa

import (
	"slices"
	"testing"
)

func TestModeOfALoneBlock(t *testing.T) {
	for name, c := range map[string]struct {
		set  Set
		code []uint32
	}{
		"arm bx lr":                    {ARM, []uint32{0xe12fff1e}},
		"arm mov; pop":                 {ARM, []uint32{0xe3a00000, 0xe8bd8010}},
		"arm b, like a far Thumb blx":  {ARM, []uint32{0xeafef100}},
		"thumb bx lr":                  {Thumb, []uint32{0x4770}},
		"thumb movs; pop":              {Thumb, []uint32{0x2000, 0xbd10}},
		"arm kernel helper":            {ARM, []uint32{0}},
		"thumb bne.w, like an ARM add": {Thumb, []uint32{0xf04080e7}},
		"thumb bl":                     {Thumb, []uint32{0xf7fffffe}},
		"thumb blx, like a far ARM bl": {Thumb, []uint32{0xf000eb00}},
		"thumb pop.w, like an ARM svc": {Thumb, []uint32{0xe8bd8ff0}},
	} {
		code := bytesOf(c.set, c.code...)
		sizes := slices.Collect(Sizes(c.set, code))
		with := new(Decoder).ARMOrThumb(0x8000, code, sizes[0], len(sizes))
		without := new(Decoder).ARMOrThumb(0x8000, code, 0, 0)
		if with != c.set || without != c.set {
			t.Errorf("%s: set %d with sizes and %d without", name, with, without)
		}
	}
}

func TestModeFollowsFromAnEarlierBlock(t *testing.T) {
	either := bytesOf(ARM, 0xeb00f000) // bl in ARM, blx in Thumb
	for name, c := range map[string]struct {
		set   Set
		value uint32
		next  uint64
		want  Set
	}{
		"arm return site":  {ARM, 0xe12fff33, 0x8004, ARM},
		"arm fall-through": {ARM, 0x112fff1e, 0x8004, ARM},
		"arm b":            {ARM, 0xea000002, 0x8010, ARM},
		"arm blx":          {ARM, 0xfa000002, 0x8010, Thumb},
		"thumb bl":         {Thumb, 0xf000f806, 0x8010, Thumb},
		"thumb blx":        {Thumb, 0xf000e806, 0x8010, ARM},
		"thumb bx pc":      {Thumb, 0x4778, 0x8004, ARM},
	} {
		var d Decoder
		first := bytesOf(c.set, c.value)
		d.Decode(d.ARMOrThumb(0x8000, first, len(first), 1), 0x8000, first)
		if got := d.ARMOrThumb(c.next, either, 4, 1); got != c.want {
			t.Errorf("%s leads to set %d", name, got)
		}
	}
}

func TestModesAreNotKeptUnlessAskedFor(t *testing.T) {
	var d Decoder
	d.Decode(ARM, 0x8000, bytesOf(ARM, 0xeb000002))
	if len(d.modes) != 0 {
		t.Errorf("kept %v", d.modes)
	}
}
