// Package elftest builds small ELF files for tests.
package elftest

import (
	"debug/elf"
	"encoding/binary"
)

// Symbol is a function, or a label if it has no size.
type Symbol struct {
	Name          string
	Address, Size uint32
}

// ELF describes a symbol-only 32-bit ARM file with one code segment.
type ELF struct {
	Address, Offset, Size uint32 // of the segment, which is all .text
	Symbols               []Symbol
	Exported              []Symbol // in .dynsym
	BuildID               []byte
	DebugLink             string
	DebugCRC              uint32
	Attributes            string // the content of .ARM.attributes
}

const (
	fileHeaderSize    = 52
	programHeaderSize = 32
	sectionHeaderSize = 40
)

var le = binary.LittleEndian

type builder struct {
	body, names []byte
	sections    []elf.Section32
}

func (b *builder) add(name string, section elf.Section32, content []byte) {
	section.Name = uint32(len(b.names))
	b.names = append(append(b.names, name...), 0)
	if section.Type != uint32(elf.SHT_NOBITS) {
		section.Off, section.Size = uint32(fileHeaderSize+programHeaderSize+len(b.body)), uint32(len(content))
	}
	b.body, b.sections = append(b.body, content...), append(b.sections, section)
}

func (b *builder) addSymbols(name string, kind elf.SectionType, symbols []Symbol) {
	if symbols == nil {
		return
	}
	table, names := make([]byte, elf.Sym32Size), []byte{0}
	for _, s := range symbols {
		entry := elf.Sym32{Name: uint32(len(names)), Value: s.Address, Size: s.Size, Shndx: 1}
		if s.Size > 0 {
			entry.Info = uint8(elf.STT_FUNC)
		}
		table, _ = binary.Append(table, le, entry)
		names = append(append(names, s.Name...), 0)
	}
	b.add(name, elf.Section32{Type: uint32(kind), Link: uint32(len(b.sections) + 1)}, table)
	b.add(name+"str", elf.Section32{Type: uint32(elf.SHT_STRTAB)}, names)
}

// Bytes returns the file.
func (e ELF) Bytes() []byte {
	var b builder
	b.add("", elf.Section32{}, nil)
	b.add(".text", elf.Section32{
		Type: uint32(elf.SHT_NOBITS), Flags: uint32(elf.SHF_EXECINSTR), Addr: e.Address, Size: e.Size,
	}, nil)
	b.addSymbols(".symtab", elf.SHT_SYMTAB, e.Symbols)
	b.addSymbols(".dynsym", elf.SHT_DYNSYM, e.Exported)
	if e.BuildID != nil {
		note, _ := binary.Append(nil, le, []uint32{4, uint32(len(e.BuildID)), 3})
		b.add(".note.gnu.build-id", elf.Section32{Type: uint32(elf.SHT_NOTE)},
			append(append(note, "GNU\x00"...), e.BuildID...))
	}
	if e.DebugLink != "" {
		b.add(".gnu_debuglink", elf.Section32{Type: uint32(elf.SHT_PROGBITS)},
			le.AppendUint32([]byte(e.DebugLink+"\x00"), e.DebugCRC))
	}
	if e.Attributes != "" {
		b.add(".ARM.attributes", elf.Section32{Type: uint32(elf.SHT_LOPROC + 3)}, []byte(e.Attributes))
	}
	b.add("", elf.Section32{Type: uint32(elf.SHT_STRTAB)}, append(b.names, 0))
	out, _ := binary.Append(nil, le, elf.Header32{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_ARM),
		Version: 1,
		Phoff:   fileHeaderSize, Phentsize: programHeaderSize, Phnum: 1,
		Shoff: uint32(fileHeaderSize + programHeaderSize + len(b.body)), Shentsize: sectionHeaderSize,
		Shnum: uint16(len(b.sections)), Shstrndx: uint16(len(b.sections) - 1),
	})
	out, _ = binary.Append(out, le, elf.Prog32{
		Type: uint32(elf.PT_LOAD), Off: e.Offset, Vaddr: e.Address, Filesz: e.Size, Memsz: e.Size,
		Flags: uint32(elf.PF_R | elf.PF_X),
	})
	out, _ = binary.Append(append(out, b.body...), le, b.sections)
	return out
}
