package isa

import "testing"

func TestARMEndings(t *testing.T) {
	for want, instructions := range map[Ending]map[string][]uint32{
		FallThrough: {
			"svc":    {0xef000000},
			"msr":    {0xe121f000},
			"pld":    {0xf5d1f000},
			"teq":    {0xe33ff000},
			"str pc": {0xe58df000},
		},
		Branch: {
			"bne":                      {0x1afffffe},
			"ldr pc, [pc, r0, lsl #2]": {0xe79ff100},
			"add pc, r8, ip, lsl #6":   {0xe088f30c},
		},
		Jump: {"bx r3": {0xe12fff13}, "ldr pc, [ip, #4]!": {0xe5bcf004}},
		Call: {
			"bl": {0xebfffffe}, "blx label": {0xfafffffe}, "blx r3": {0xe12fff33},
			"mov lr, pc; bx r3":                    {0xe1a0e00f, 0xe12fff13},
			"add lr, pc, #4; nop; sub pc, r3, #63": {0xe28fe004, 0xe1a00000, 0xe243f03f},
		},
		Return: {
			"bx lr":                {0xe12fff1e},
			"mov pc, lr":           {0xe1a0f00e},
			"pop {r4, pc}":         {0xe8bd8010},
			"pop {pc}":             {0xe49df004},
			"ldm sp, {fp, sp, pc}": {0xe89da800},
		},
		ExceptionReturn: {
			"movs pc, lr":      {0xe1b0f00e},
			"ldm sp, {r0-pc}^": {0xe8ddffff},
			"rfe":              {0xf8bd0a00},
		},
		StackSwitch: {"ldm r4, {r4-fp, sp, pc}": {0xe894aff0}},
	} {
		for name, code := range instructions {
			if got := new(Decoder).Decode(ARM, 0x8000, bytesOf(ARM, code...)).Ending; got != want {
				t.Errorf("%s ends as %d, want %d", name, got, want)
			}
		}
	}
}

func TestThumbEndings(t *testing.T) {
	for want, instructions := range map[Ending]map[string][]uint32{
		FallThrough: {
			"svc":              {0xdf00},
			"first half of bl": {0xf7ff},
			"dmb":              {0xf3bf, 0x8f5f},
			"ldr.w whose second half looks like pop {pc}": {0xf8d0, 0xbd00},
		},
		Branch: {
			"beq":        {0xd0fe},
			"cbz":        {0xb100},
			"b.w":        {0xf7ff, 0xbffe},
			"tbb":        {0xe8df, 0xf000},
			"mov pc, r3": {0x469f},
		},
		Jump: {"bx r3": {0x4718}},
		Call: {
			"bl":                {0xf7ff, 0xfffe},
			"second half of bl": {0xfffe},
			"blx r3":            {0x4798},
			"mov lr, pc; bx r3": {0x46fe, 0x4718},
		},
		Return: {
			"bx lr":              {0x4770},
			"pop {pc}":           {0xbd10},
			"pop {r1}; bx r1":    {0xbc02, 0x4708},
			"pop.w":              {0xe8bd, 0x81f0},
			"ldr.w pc, [sp], #4": {0xf85d, 0xfb04},
		},
	} {
		for name, code := range instructions {
			if got := new(Decoder).Decode(Thumb, 0x8000, bytesOf(Thumb, code...)).Ending; got != want {
				t.Errorf("%s ends as %d, want %d", name, got, want)
			}
		}
	}
}
