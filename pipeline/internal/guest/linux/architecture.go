package linux

import (
	"debug/elf"
	"errors"
	"slices"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Architecture is a processor that Linux programs run on.
type Architecture struct {
	Name string  // as QEMU spells it
	Set  isa.Set // ARM programs may also hold Thumb code

	machine elf.Machine
	class   elf.Class
	// The numbers of system calls.
	exit          int
	signalReturns []int
}

var architectures = []Architecture{
	{"arm", isa.ARM, elf.EM_ARM, elf.ELFCLASS32, 1, []int{119, 173}},
	{"aarch64", isa.AArch64, elf.EM_AARCH64, elf.ELFCLASS64, 93, []int{139}},
	{"riscv64", isa.RISCV64, elf.EM_RISCV, elf.ELFCLASS64, 93, []int{139}},
}

// ArchitectureOf returns the processor that a program is for.
func ArchitectureOf(image *symbols.Image) (*Architecture, error) {
	for i, a := range architectures {
		if a.machine == image.Machine && a.class == image.Class && image.ByteOrder == elf.ELFDATA2LSB {
			return &architectures[i], nil
		}
	}
	return nil, errors.New("the program is not for little-endian 32-bit ARM, AArch64 or RISC-V 64")
}

// SystemCall is the system call that a block ends in, as far as its own code shows.
type SystemCall uint8

// The system calls.
const (
	NoCall SystemCall = iota
	OtherCall
	ThreadExit
	SignalReturn
)

func (a *Architecture) systemCallOf(c *isa.Code) SystemCall {
	switch {
	case !c.Traps:
		return NoCall
	case slices.Contains(a.signalReturns, c.Number):
		return SignalReturn
	case c.Number == a.exit:
		return ThreadExit
	}
	return OtherCall
}
