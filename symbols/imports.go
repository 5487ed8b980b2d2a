package symbols

import (
	"debug/elf"
	"errors"
	"io"
	"slices"
	"strings"
)

// Imports is what the dynamic loader puts in the slots of a file's global offset table, and which of the
// file's own functions are ifuncs. Places are as in [Object]. A nil Imports has none of either.
type Imports struct {
	layout    Object
	names     map[uint64]string   // by the address of a slot
	resolvers map[uint64]uint64   // likewise, the places of the file's own
	ifuncs    map[uint64][]string // by the place of their resolver
	code      map[uint64][]byte   // likewise, that of the resolver
	isIfunc   map[string]bool
}

// slotRelocations are the kinds that fill a slot: for a PLT entry, for other code, and by a resolver of the same file.
type slotRelocations struct{ jump, data, indirect uint32 }

const longestResolver = 1 << 10 // bytes that are looked at

const riscvIndirect = 58 // R_RISCV_IRELATIVE, which debug/elf lacks

var relocationsOf = map[elf.Machine]slotRelocations{
	elf.EM_ARM: {uint32(elf.R_ARM_JUMP_SLOT), uint32(elf.R_ARM_GLOB_DAT), uint32(elf.R_ARM_IRELATIVE)},
	elf.EM_AARCH64: {
		uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_IRELATIVE),
	},
	elf.EM_RISCV:  {uint32(elf.R_RISCV_JUMP_SLOT), uint32(elf.R_RISCV_64), riscvIndirect},
	elf.EM_X86_64: {uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_IRELATIVE)},
}

// ReadImports reads the dynamic relocations of a program or a library, by its section headers.
func ReadImports(r io.ReaderAt) (*Imports, error) {
	im := &Imports{
		names: map[uint64]string{}, resolvers: map[uint64]uint64{},
		ifuncs: map[uint64][]string{}, code: map[uint64][]byte{}, isIfunc: map[string]bool{},
	}
	if err := withELF(r, func(file *elf.File, _ error) error { return im.read(r, file) }); err != nil {
		return nil, err
	}
	return im, nil
}

func (im *Imports) read(r io.ReaderAt, file *elf.File) error {
	isHuge := func(s *elf.Section) bool {
		return s.Size > maxTableBytes && s.Type != elf.SHT_PROGBITS && s.Type != elf.SHT_NOBITS
	}
	if slices.ContainsFunc(file.Sections, isHuge) {
		return errTableTooLarge
	}
	table, err := file.DynamicSymbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil
	}
	if err != nil {
		return err
	}
	im.layout.segments = loadSegments(file)
	for _, s := range table {
		if elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC && s.Section != elf.SHN_UNDEF {
			place := im.placeOfCode(file, s.Value)
			im.ifuncs[place] = append(im.ifuncs[place], s.Name)
			im.isIfunc[s.Name] = true
			code := make([]byte, min(s.Size, longestResolver))
			size, _ := r.ReadAt(code, int64(place)) // a symbol-only file has none
			im.code[place] = code[:size]
		}
	}
	for _, s := range file.Sections {
		hasAddends := s.Type == elf.SHT_RELA //nolint:misspell // ELF's own word
		if s.Flags&elf.SHF_ALLOC == 0 || s.Type != elf.SHT_REL && !hasAddends {
			continue
		}
		entries, err := s.Data()
		if err != nil {
			return err
		}
		im.addRelocations(r, file, table, entries, hasAddends)
	}
	return nil
}

func (im *Imports) placeOfCode(file *elf.File, address uint64) uint64 {
	place, _ := im.layout.Place(codeAddress(file, address))
	return place
}

func (im *Imports) addRelocations(r io.ReaderAt, file *elf.File, table []elf.Symbol, entries []byte, hasAddends bool) {
	wordBytes, kindBits, word := 8, 32, file.ByteOrder.Uint64
	if file.Class == elf.ELFCLASS32 {
		wordBytes, kindBits = 4, 8
		word = func(b []byte) uint64 { return uint64(file.ByteOrder.Uint32(b)) }
	}
	size := 2 * wordBytes
	if hasAddends {
		size += wordBytes
	}
	kinds := relocationsOf[file.Machine]
	for ; len(entries) >= size; entries = entries[size:] {
		slot, info := word(entries), word(entries[wordBytes:])
		kind, symbol := uint32(info&(1<<kindBits-1)), info>>kindBits
		switch {
		case kind == kinds.indirect && hasAddends:
			im.resolvers[slot] = im.placeOfCode(file, word(entries[2*wordBytes:]))
		case kind == kinds.indirect:
			addend := make([]byte, wordBytes)
			place, _ := im.layout.Place(slot)
			if _, err := r.ReadAt(addend, int64(place)); err == nil {
				im.resolvers[slot] = im.placeOfCode(file, word(addend))
			}
		case (kind == kinds.jump || kind == kinds.data) && symbol > 0 && symbol <= uint64(len(table)):
			im.names[slot] = table[symbol-1].Name // debug/elf leaves out symbol 0
		}
	}
}

// Slot returns the function whose address is in the slot that lies a distance in memory from the code at a
// place, or "". If that is an ifunc of the file itself, o chooses among its names.
func (im *Imports) Slot(o *Object, place uint64, distance int64) string {
	if im == nil {
		return ""
	}
	for _, s := range im.layout.segments {
		if place-s.Offset >= s.Size {
			continue
		}
		slot := s.Address + place - s.Offset + uint64(distance)
		if resolver, isOwn := im.resolvers[slot]; isOwn {
			return im.ResolvedAt(o, resolver)
		}
		return im.names[slot]
	}
	return ""
}

// ResolvedAt returns the ifunc whose resolver begins at a place, or "". Of several it prefers the name in o.
func (im *Imports) ResolvedAt(o *Object, place uint64) string {
	if im == nil || len(im.ifuncs[place]) == 0 {
		return ""
	}
	if name, _, _ := strings.Cut(o.FunctionAt(place).Name, " "); slices.Contains(im.ifuncs[place], name) {
		return name
	}
	return im.ifuncs[place][0]
}

// ResolverCode returns the instructions of the ifunc resolver that begins at a place, or nil.
func (im *Imports) ResolverCode(place uint64) []byte {
	if im == nil {
		return nil
	}
	return im.code[place]
}

// HasIfunc reports whether the file exports an ifunc of a name.
func (im *Imports) HasIfunc(name string) bool { return im != nil && im.isIfunc[name] }

// Len returns about how many names there are.
func (im *Imports) Len() int {
	if im == nil {
		return 0
	}
	return len(im.names) + len(im.isIfunc)
}
