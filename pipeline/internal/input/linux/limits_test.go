package linux

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"testing"
)

func TestAKernelIsRefusedPastItsLimit(t *testing.T) {
	header := elf.Header64{
		Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	file, _ := binary.Append(nil, le, header)
	file, _ = binary.Append(file, le, elf.Prog64{Type: uint32(elf.PT_LOAD), Filesz: LargestImage + 1})
	if _, err := unpack(file); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
