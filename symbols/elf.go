package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"emutrace/symbols/text"
)

const maxTableBytes = 1 << 30

// debugLink is the content of a .gnu_debuglink section.
type debugLink struct {
	name string
	crc  uint32
}

// ReadELF reads the functions of a program or a library, from its .symtab or
// else its .dynsym. The file may be symbol-only.
func ReadELF(r io.ReaderAt) (*Object, error) { return readELF(r, loadSegments) }

// withELF turns every failure to parse a file into one kind of error.
func withELF(r io.ReaderAt, use func(*elf.File) error) (err error) {
	defer func() {
		// debug/elf says that it is not hardened against malformed files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("it is cut short")
		}
		if err != nil {
			err = fmt.Errorf("not a readable ELF file: %w", err)
		}
	}()
	file, err := elf.NewFile(r)
	if err != nil {
		return err
	}
	return use(file)
}

// readELF places symbols by the segments that layout gives, or by address if that is nil.
func readELF(r io.ReaderAt, layout func(*elf.File) []Segment) (o *Object, err error) {
	err = withELF(r, func(file *elf.File) (err error) {
		o, err = readObject(file, layout(file))
		return err
	})
	return o, err
}

func readObject(file *elf.File, segments []Segment) (*Object, error) {
	for _, s := range file.Sections {
		isTable := s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM || s.Type == elf.SHT_STRTAB
		if isTable && s.Size > maxTableBytes {
			return nil, text.OverLimit("its symbol table is too large", maxTableBytes, "bytes",
				"drop its local symbols with 'strip -x'")
		}
	}
	o := &Object{BuildID: buildID(file), segments: segments, debugLink: readDebugLink(file)}
	table, err := file.Symbols()
	o.complete = len(table) > 0
	if !o.complete && (err == nil || errors.Is(err, elf.ErrNoSymbols)) {
		table, err = file.DynamicSymbols()
	}
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, err
	}
	var placed []symbol
	for _, s := range codeSymbols(file, table) {
		if start, ok := o.Place(s.start); ok {
			placed = append(placed, symbol{s.name, start, start + s.end - s.start, s.sized})
		}
	}
	o.functions = newFunctionTable(placed)
	return o, nil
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
		if p.Flags&elf.PF_W == 0 && p.Filesz < p.Memsz {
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

func codeSymbols(file *elf.File, table []elf.Symbol) []symbol {
	var symbols []symbol
	for _, s := range table {
		kind := elf.ST_TYPE(s.Info)
		isFunction := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
		if !isFunction && kind != elf.STT_NOTYPE || int(s.Section) >= len(file.Sections) || !isCodeName(s.Name) {
			continue
		}
		section := file.Sections[s.Section]
		if section.Flags&elf.SHF_EXECINSTR == 0 || section.Name == PLT {
			continue
		}
		start, end := s.Value, section.Addr+section.Size
		if file.Machine == elf.EM_ARM {
			start &^= 1 // the Thumb bit
		}
		if s.Size > 0 {
			end = start + s.Size
		}
		if start < end {
			symbols = append(symbols, symbol{s.Name, start, end, s.Size > 0})
		}
	}
	for _, section := range file.Sections {
		if (section.Name == PLT || section.Name == ".iplt") && section.Size > 0 {
			symbols = append(symbols, symbol{PLT, section.Addr, section.Addr + section.Size, true})
		}
	}
	return symbols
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
	if len(note) <= noteHeaderBytes {
		return ""
	}
	id := note[noteHeaderBytes:]
	return hex.EncodeToString(id[:min(uint32(len(id)), file.ByteOrder.Uint32(note[4:]))])
}

func readDebugLink(file *elf.File) debugLink {
	data := smallSection(file, ".gnu_debuglink")
	name, rest, _ := bytes.Cut(data, []byte{0})
	if len(rest) < 4 {
		return debugLink{}
	}
	return debugLink{string(name), file.ByteOrder.Uint32(rest[len(rest)-4:])}
}
