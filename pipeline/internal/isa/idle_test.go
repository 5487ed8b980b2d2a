package isa

import (
	"encoding/hex"
	"testing"
)

func TestWhatASchedulersWaitIsMadeOf(t *testing.T) {
	for name, c := range map[string]struct {
		set            Set
		code           string
		sleeps, admits bool
	}{
		"Thumb wfi":           {set: CortexM, code: "30bf", sleeps: true},
		"Thumb cpsie i":       {set: CortexM, code: "62b6", admits: true},
		"Thumb cpsid i":       {set: CortexM, code: "72b6"},
		"ARM wfi":             {set: ARM, code: "03f020e3", sleeps: true},
		"AArch64 wfe":         {set: AArch64, code: "5f2003d5", sleeps: true},
		"AArch64 msr daifclr": {set: AArch64, code: "ff4203d5", admits: true},
		"AArch64 msr daifset": {set: AArch64, code: "df4203d5"},
		"RISC-V wfi":          {set: RISCV32, code: "73005010", sleeps: true},
		"RISC-V csrsi":        {set: RISCV64, code: "73600430", admits: true},
		"RISC-V csrci":        {set: RISCV64, code: "73700430"},
	} {
		code, err := hex.DecodeString(c.code)
		if err != nil || Sleeps(c.set, code) != c.sleeps || AdmitsInterrupts(c.set, code) != c.admits {
			t.Errorf("%s: sleeps %t, admits interrupts %t, %v", name, Sleeps(c.set, code), AdmitsInterrupts(c.set, code), err)
		}
	}
}
