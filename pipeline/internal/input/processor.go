package input

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Processor is a kind of core.
type Processor struct {
	Set      isa.Set // isa.ARM may also run Thumb code
	Emulator string  // the QEMU that has it
	// StacksRegisters is true of Cortex-M. It pushes registers as it enters a handler, finds the handler in
	// a table of addresses, and has no instruction of its own to return from one.
	StacksRegisters bool
}

// The processors.
var (
	CortexM = Processor{Set: isa.CortexM, Emulator: "qemu-system-arm", StacksRegisters: true}
	ARM     = Processor{Set: isa.ARM, Emulator: "qemu-system-arm"}
	AArch64 = Processor{Set: isa.AArch64, Emulator: "qemu-system-aarch64"}
	RISCV32 = Processor{Set: isa.RISCV32, Emulator: "qemu-system-riscv32"}
	RISCV64 = Processor{Set: isa.RISCV64, Emulator: "qemu-system-riscv64"}
)

// HasThumb reports whether it runs Thumb code.
func (p Processor) HasThumb() bool { return p.Set == isa.CortexM || p.Set == isa.ARM }

// ProcessorOf returns the processor that a program is for.
func ProcessorOf(image *symbols.Image) (Processor, error) {
	is32 := image.Class == elf.ELFCLASS32
	switch {
	case image.ByteOrder != elf.ELFDATA2LSB:
		return Processor{}, errors.New("the firmware is big-endian, and only little-endian code is supported")
	case image.Machine == elf.EM_ARM && image.IsMicrocontroller:
		return CortexM, nil
	case image.Machine == elf.EM_ARM:
		return ARM, nil
	case image.Machine == elf.EM_AARCH64:
		return AArch64, nil
	case image.Machine == elf.EM_RISCV && is32:
		return RISCV32, nil
	case image.Machine == elf.EM_RISCV:
		return RISCV64, nil
	}
	return Processor{}, fmt.Errorf("the firmware is for a processor that is not supported (%s); "+
		"those that are: 32-bit ARM, AArch64 and RISC-V", strings.TrimPrefix(image.Machine.String(), "EM_"))
}

// ProcessorFor returns the processor that has an instruction set.
func ProcessorFor(set isa.Set) Processor {
	all := []Processor{ARM, CortexM, AArch64, RISCV32, RISCV64}
	return all[max(slices.IndexFunc(all, func(p Processor) bool { return p.Set == set }), 0)]
}
