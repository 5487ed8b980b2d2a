package symbols

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
)

// debugLink is the content of a .gnu_debuglink section.
type debugLink struct {
	name string
	crc  uint32
}

// ReadELF reads the functions of a program or a library from every table that it has.
// The file may be symbol-only. A table that cannot be read is no error; see [Object.Damage].
func ReadELF(r io.ReaderAt) (*Object, error) { return readELF(r, loadSegments) }

// guarded turns a panic into an error, as debug/elf says that it is not hardened against malformed files.
func guarded(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("it is cut short")
		}
	}()
	return read()
}

// withELF turns every failure to parse a file into one kind of error. A loader needs no
// section headers, so if they are damaged the file is used without them, and use is told why.
func withELF(r io.ReaderAt, use func(file *elf.File, damage error) error) error {
	var file *elf.File
	open := func() (err error) {
		file, err = elf.NewFile(r)
		return err
	}
	damage := guarded(open)
	err := damage
	if damage != nil {
		r = withoutSections(r)
		if guarded(open) == nil && len(file.Progs) > 0 {
			err = nil
		}
	}
	if err == nil {
		err = guarded(func() error { return use(file, damage) })
	}
	if err != nil {
		return fmt.Errorf("not a readable ELF file: %w", err)
	}
	return nil
}

// newHeader is a file with its first bytes replaced.
type newHeader struct {
	file   io.ReaderAt
	header []byte
}

func (h newHeader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := h.file.ReadAt(p, offset)
	if offset >= 0 && offset < int64(len(h.header)) {
		copy(p[:n], h.header[offset:])
	}
	return n, err
}

// withoutSections clears e_shoff, e_shnum and e_shstrndx.
func withoutSections(r io.ReaderAt) io.ReaderAt {
	header := make([]byte, 64)
	_, _ = r.ReadAt(header, 0) // a short file fails again when it is parsed
	if elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64 {
		clear(header[40:48])
		clear(header[60:64])
	} else {
		clear(header[32:36])
		clear(header[48:52])
	}
	return newHeader{r, header}
}

// readELF places symbols by the segments that layout gives, or by address if that is nil.
func readELF(r io.ReaderAt, layout func(*elf.File) []Segment) (o *Object, err error) {
	err = withELF(r, func(file *elf.File, damage error) error {
		o = &Object{BuildID: buildID(file), segments: layout(file), debugLink: readDebugLink(file)}
		if named, ok := r.(interface{ Name() string }); ok {
			o.Path = named.Name()
		}
		if info := cmp.Or(file.Section(".debug_info"), file.Section(".zdebug_info")); info != nil {
			o.hasDWARF = o.debugLink.name == ""
			o.DWARFPath = o.Path
		}
		o.noteDamage("section headers", damage)
		o.readSymbols(file)
		o.readBounds(file)
		return nil
	})
	return o, err
}

func (o *Object) noteDamage(table string, err error) {
	if err != nil && o.damage == nil {
		o.damage = fmt.Errorf("%s: %w", table, err)
	}
}

// readTable returns as much of a table as can be read.
func readTable[T symbol | span](o *Object, file *elf.File, name string, read func(*elf.File) ([]T, error)) []T {
	var entries []T
	o.noteDamage(name, guarded(func() (err error) {
		entries, err = read(file)
		return err
	}))
	return entries
}

func (o *Object) readSymbols(file *elf.File) {
	all := readTable(o, file, ".symtab", func(f *elf.File) ([]symbol, error) { return sectionSymbols(f, f.Symbols) })
	o.complete = len(all) > 0
	if !slices.ContainsFunc(all, func(s symbol) bool { return s.name == "runtime.text" }) {
		all = append(all, readTable(o, file, ".gopclntab", goSymbols)...)
	}
	all = append(all, readTable(o, file, ".dynsym", func(f *elf.File) ([]symbol, error) {
		if len(f.Sections) == 0 {
			return dynamicSymbols(f)
		}
		return sectionSymbols(f, f.DynamicSymbols)
	})...)
	unexported := readTable(o, file, ".gnu_debugdata", miniDebugSymbols)
	o.hasOnlyExports = !o.complete && len(unexported) == 0
	all = append(all, unexported...)
	all = append(all, linkageTables(file)...)
	placed := all[:0]
	for _, s := range all {
		if start, ok := o.Place(s.start); ok {
			s.start, s.end = start, start+s.end-s.start
			placed = append(placed, s)
		}
	}
	o.setSymbols(placed)
}

func (o *Object) readBounds(file *elf.File) {
	all := readTable(o, file, ".eh_frame", frameBounds)
	all = append(all, readTable(o, file, ".ARM.exidx", exidxBounds)...)
	placed := all[:0]
	for _, s := range all {
		start, ok := o.Place(s.start)
		if end := start + s.end - s.start; ok && start < end {
			placed = append(placed, span{start, end, s.function})
		}
	}
	o.bounds = newBoundsTable(placed)
}

func loadSegments(file *elf.File) []Segment {
	segments := []Segment{}
	var nextOffset uint64
	for _, p := range file.Progs {
		if p.Type != elf.PT_LOAD || p.Memsz == 0 {
			continue
		}
		s := Segment{Address: p.Vaddr, Offset: p.Off, Size: p.Filesz, MemorySize: p.Memsz}
		s.Executable = p.Flags&elf.PF_X != 0
		if p.Flags&elf.PF_W == 0 && p.Filesz < p.Memsz || s.Executable && p.Filesz == 0 {
			// objcopy --only-keep-debug has emptied it. Put it where the linker did:
			// at the first free offset that agrees with its address.
			s.Offset = nextOffset + (p.Vaddr-nextOffset)%max(p.Align, 1)
			s.Size = p.Memsz
		}
		nextOffset = s.Offset + s.Size
		segments = append(segments, s)
	}
	return segments
}

// smallSection returns a section's content, or nil if it has none.
func smallSection(file *elf.File, name string) []byte {
	const limit = 4096
	section := file.Section(name)
	if section == nil || section.Size > limit {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil // a symbol-only file keeps the header and drops the content
	}
	return data
}

func buildID(file *elf.File) string {
	const noteHeaderBytes = 16 // three words and "GNU\0"
	note := smallSection(file, ".note.gnu.build-id")
	if len(file.Sections) == 0 {
		return buildIDInSegments(file)
	}
	if len(note) <= noteHeaderBytes {
		return ""
	}
	id := note[noteHeaderBytes:]
	return hex.EncodeToString(id[:min(uint32(len(id)), file.ByteOrder.Uint32(note[4:]))])
}

func buildIDInSegments(file *elf.File) string {
	const buildIDNote, limit = 3, 4096
	for _, p := range file.Progs {
		if p.Type != elf.PT_NOTE {
			continue
		}
		for notes := fieldsAt(file, p.Vaddr, min(p.Filesz, limit)); len(notes.data) > 0; {
			ownerSize, size, kind := notes.unsigned(4), notes.unsigned(4), notes.unsigned(4)
			owner := notes.take((ownerSize + 3) &^ 3)
			content := notes.take(size)
			if kind == buildIDNote && string(owner) == "GNU\x00" {
				return hex.EncodeToString(content)
			}
			notes.take(-size % 4)
		}
	}
	return ""
}

func readDebugLink(file *elf.File) debugLink {
	data := smallSection(file, ".gnu_debuglink")
	name, rest, _ := bytes.Cut(data, []byte{0})
	if len(rest) < 4 {
		return debugLink{}
	}
	return debugLink{string(name), file.ByteOrder.Uint32(rest[len(rest)-4:])}
}
