package input

import (
	"debug/elf"
	"fmt"
	"strings"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Architecture is a processor that Linux programs run on.
type Architecture struct {
	Name  string  // as QEMU spells it
	Set   isa.Set // ARM programs may also hold Thumb code
	Calls CallNumbers

	machine elf.Machine
	class   elf.Class
}

// CallNumbers are the numbers of some system calls, or -1 for one that an architecture lacks.
type CallNumbers struct {
	Exit, ExitGroup      int
	Execve, Execveat     int
	Mmap, Munmap         int
	MmapOffsetUnit       int // in bytes
	Prctl, Openat, Write int
	Sigaction            [2]int
}

var (
	armCalls = CallNumbers{
		Exit: 1, ExitGroup: 248, Execve: 11, Execveat: 387, Mmap: 192, Munmap: 91, MmapOffsetUnit: 4096,
		Sigaction: [2]int{174, 67}, Prctl: 172, Openat: 322, Write: 4,
	}
	x86Calls = CallNumbers{
		Exit: 60, ExitGroup: 231, Execve: 59, Execveat: 322, Mmap: 9, Munmap: 11, MmapOffsetUnit: 1,
		Sigaction: [2]int{13, -1}, Prctl: 157, Openat: 257, Write: 1,
	}
)

// genericCalls are those of all newer architectures.
func genericCalls(mmapOffsetUnit int) CallNumbers {
	return CallNumbers{
		Exit: 93, ExitGroup: 94, Execve: 221, Execveat: 281, Mmap: 222, Munmap: 215, MmapOffsetUnit: mmapOffsetUnit,
		Sigaction: [2]int{134, -1}, Prctl: 167, Openat: 56, Write: 64,
	}
}

var architectures = []Architecture{
	{"arm", isa.ARM, armCalls, elf.EM_ARM, elf.ELFCLASS32},
	{"aarch64", isa.AArch64, genericCalls(1), elf.EM_AARCH64, elf.ELFCLASS64},
	{"riscv32", isa.RISCV32, genericCalls(4096), elf.EM_RISCV, elf.ELFCLASS32},
	{"riscv64", isa.RISCV64, genericCalls(1), elf.EM_RISCV, elf.ELFCLASS64},
	{"x86_64", isa.X86, x86Calls, elf.EM_X86_64, elf.ELFCLASS64},
}

// Architectures lists all that there are.
func Architectures() []Architecture { return architectures }

// ArchitectureOf returns the processor that a program is for.
func ArchitectureOf(image *symbols.Image) (*Architecture, error) {
	for i, a := range architectures {
		if a.machine == image.Machine && a.class == image.Class && image.ByteOrder == elf.ELFDATA2LSB {
			return &architectures[i], nil
		}
	}
	processor := strings.TrimPrefix(image.Class.String(), "ELFCLASS") + "-bit " +
		strings.TrimPrefix(image.Machine.String(), "EM_")
	if image.ByteOrder != elf.ELFDATA2LSB {
		processor = "big-endian " + processor
	}
	return nil, fmt.Errorf("the program is for a processor that is not supported (%s); "+
		"those that are: little-endian 32-bit ARM, AArch64, RISC-V and x86-64", processor)
}
