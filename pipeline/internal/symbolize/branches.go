package symbolize

import (
	"cmp"
	"debug/elf"
	"slices"

	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize/debuginfo"
	"emutrace/symbols"
)

// Branches finds the conditional branches in a file's code, whether or not that ran.
type Branches struct {
	sections []codeSection
	usual    isa.Set
	marks    []modeMark // by offset
	decoder  isa.Decoder
}

type codeSection struct {
	offset  uint64
	content []byte
}

// modeMark is a symbol by which a file says that data or an instruction set begins.
type modeMark struct {
	offset uint64
	set    isa.Set
	isData bool
}

// Branches finds none in a file whose code cannot be read, such as a separate debug file.
func (f CoveredFile) Branches() *Branches {
	b := new(Branches)
	content, err := f.library.sharing.Unpacker.Open(f.object.Path)
	if err != nil {
		return b
	}
	defer content.Close()
	_ = debuginfo.WithELF(content, func(file *elf.File) error { return b.read(file, f.object) }) // lines do without
	return b
}

func (b *Branches) read(file *elf.File, object *symbols.Object) error {
	sets := map[elf.Machine]isa.Set{
		elf.EM_ARM: isa.Thumb, elf.EM_AARCH64: isa.AArch64, elf.EM_X86_64: isa.X86, elf.EM_RISCV: isa.RISCV64,
	}
	b.usual = sets[file.Machine]
	if file.Machine == elf.EM_RISCV && file.Class == elf.ELFCLASS32 {
		b.usual = isa.RISCV32
	}
	all, _ := file.Symbols() // only 32-bit ARM needs them
	marked := map[string]modeMark{"$a": {set: isa.ARM}, "$t": {set: isa.Thumb}, "$x": {set: b.usual}, "$d": {isData: true}}
	for _, s := range all {
		mark, isMark := marked[s.Name[:min(len(s.Name), 2)]]
		if isMark && int(s.Section) < len(file.Sections) && file.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0 {
			mark.offset, _ = object.Place(s.Value)
			b.marks = append(b.marks, mark)
		}
	}
	slices.SortFunc(b.marks, func(x, y modeMark) int { return cmp.Compare(x.offset, y.offset) })
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_EXECINSTR == 0 || s.Type == elf.SHT_NOBITS || file.Machine == elf.EM_ARM && b.marks == nil {
			continue
		}
		content, err := s.Data()
		if err != nil {
			return err
		}
		offset, _ := object.Place(s.Addr)
		b.sections = append(b.sections, codeSection{offset, content})
	}
	return nil
}

// In returns the branches in some code, each from its own offset to that of the next instruction.
func (b *Branches) In(code debuginfo.Range) (found []debuginfo.Range) {
	i := slices.IndexFunc(b.sections, func(s codeSection) bool { return code.Start-s.offset < uint64(len(s.content)) })
	if i < 0 {
		return nil
	}
	section := b.sections[i]
	end := min(code.End, section.offset+uint64(len(section.content)))
	for at := code.Start; at < end; {
		mark, next := b.markAt(at)
		stretch := section.content[at-section.offset : min(next, end)-section.offset]
		if mark.isData {
			at += uint64(len(stretch))
			continue
		}
		for size := range isa.Sizes(mark.set, stretch) {
			c := b.decoder.Decode(mark.set, at, section.content[at-section.offset:][:size])
			// x86's repeated string instructions count as branches to themselves.
			if c.Conditional && !c.Traps && c.Target != at {
				found = append(found, debuginfo.Range{Start: at, End: c.End()})
			}
			at += uint64(size)
		}
	}
	return found
}

// markAt returns the mark in force at an offset, and where the next is.
func (b *Branches) markAt(offset uint64) (mark modeMark, next uint64) {
	i, _ := slices.BinarySearchFunc(b.marks, offset+1,
		func(m modeMark, offset uint64) int { return cmp.Compare(m.offset, offset) })
	mark, next = modeMark{set: b.usual}, isa.NoAddress
	if i > 0 {
		mark = b.marks[i-1]
	}
	if i < len(b.marks) {
		next = b.marks[i].offset
	}
	return mark, next
}
