package symbols

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"emutrace/symbols/text"
)

const (
	maxTableBytes     = 1 << 30
	maxDebugDataBytes = 128 << 20
)

var errTableTooLarge = text.OverLimit("its symbol table is too large", maxTableBytes, "bytes",
	"drop its local symbols with 'strip -x'")

// sectionData returns nothing for a section that is missing, or that a symbol-only file has emptied.
func sectionData(section *elf.Section) ([]byte, error) {
	switch {
	case section == nil || section.Type == elf.SHT_NOBITS:
		return nil, nil
	case section.Size > maxTableBytes:
		return nil, errTableTooLarge
	}
	return section.Data()
}

// sectionSymbols reads .symtab or .dynsym.
func sectionSymbols(file *elf.File, read func() ([]elf.Symbol, error)) ([]symbol, error) {
	kinds := []elf.SectionType{
		elf.SHT_SYMTAB, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED,
	}
	for _, s := range file.Sections {
		// A compressed section unpacks to its Size. One that only claims a size fails when it is read.
		if s.Size > maxTableBytes && slices.Contains(kinds, s.Type) && isPresent(s) {
			return nil, errTableTooLarge
		}
	}
	table, err := read()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil, nil
	}
	return codeSymbols(file, table), err
}

// isPresent reports whether the file is long enough to hold a section.
func isPresent(s *elf.Section) bool {
	if s.Flags&elf.SHF_COMPRESSED != 0 {
		return true
	}
	_, err := s.ReadAt(make([]byte, 1), int64(s.Size-1))
	return err == nil
}

func codeSymbols(file *elf.File, table []elf.Symbol) []symbol {
	symbols := make([]symbol, 0, len(table))
	var source string
	for _, s := range table {
		kind := elf.ST_TYPE(s.Info)
		if kind == elf.STT_FILE {
			source = s.Name
		}
		mayBeCode := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE
		if !mayBeCode || !isCodeName(s.Name) {
			continue
		}
		code := symbol{
			start:   codeAddress(file, s.Value),
			end:     endOfCode(file, s),
			sized:   s.Size > 0,
			untyped: kind == elf.STT_NOTYPE,
		}
		if code.end != 0 && code.sized {
			code.end = code.start + s.Size
		}
		if code.start >= code.end {
			continue
		}
		code.name, code.outdated = cutVersion(s.Name)
		code.outdated = code.outdated || s.HasVersion && s.VersionIndex.IsHidden()
		switch elf.ST_BIND(s.Info) {
		case elf.STB_LOCAL:
			code.binding, code.source = local, source
		case elf.STB_WEAK:
			code.binding = weak
		}
		if kind == elf.STT_GNU_IFUNC {
			code.name, code.resolver = resolverName(code.name), true
		}
		symbols = append(symbols, code)
	}
	return symbols
}

// codeAddress drops the Thumb bit.
func codeAddress(file *elf.File, address uint64) uint64 {
	if file.Machine == elf.EM_ARM {
		return address &^ 1
	}
	return address
}

// endOfCode returns the end of a symbol's section, or 0 if that holds no functions.
func endOfCode(file *elf.File, s elf.Symbol) uint64 {
	switch {
	case s.Section == elf.SHN_UNDEF || s.Section >= elf.SHN_LORESERVE:
	case len(file.Sections) == 0:
		// Code shares its segment with constants, so a label could be either.
		if p := segmentAt(file, s.Value); p != nil && p.Flags&elf.PF_X != 0 && elf.ST_TYPE(s.Info) != elf.STT_NOTYPE {
			return p.Vaddr + p.Filesz
		}
	case int(s.Section) < len(file.Sections):
		if section := file.Sections[s.Section]; section.Flags&elf.SHF_EXECINSTR != 0 && !isPLT(section) {
			return section.Addr + section.Size
		}
	}
	return 0
}

func isPLT(s *elf.Section) bool {
	return s.Name == PLT || s.Name == ".iplt" || strings.HasPrefix(s.Name, PLT+".")
}

func linkageTables(file *elf.File) (symbols []symbol) {
	for _, s := range file.Sections {
		if isPLT(s) && s.Size > 0 {
			symbols = append(symbols, symbol{name: PLT, start: s.Addr, end: s.Addr + s.Size, sized: true})
		}
	}
	return symbols
}

func unpackXZ(packed []byte, largest int64) ([]byte, error) {
	unpacker, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(unpacker, largest+1))
	if err != nil {
		return nil, err
	}
	if int64(len(content)) > largest {
		return nil, text.OverLimit("it unpacks to too much", largest, "bytes", "supply it as a debug file")
	}
	return content, nil
}

// miniDebugSymbols reads .gnu_debugdata, a compressed ELF file with the names that .dynsym lacks.
func miniDebugSymbols(file *elf.File) ([]symbol, error) {
	packed, err := sectionData(file.Section(".gnu_debugdata"))
	if len(packed) == 0 || err != nil {
		return nil, err
	}
	content, err := unpackXZ(packed, maxDebugDataBytes)
	if err != nil {
		return nil, err
	}
	inner, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(inner.Sections, func(s *elf.Section) bool {
		return s.Flags&elf.SHF_COMPRESSED != 0 && s.Size > maxDebugDataBytes
	}) {
		return nil, fmt.Errorf("a section in it unpacks to over %d bytes", maxDebugDataBytes)
	}
	return sectionSymbols(inner, inner.Symbols)
}

// goSymbols reads the table that Go's runtime keeps for its own stack traces, and that stripping leaves.
func goSymbols(file *elf.File) ([]symbol, error) {
	data, err := sectionData(firstSection(file, ".gopclntab", ".data.rel.ro.gopclntab"))
	code := file.Section(".text")
	if len(data) == 0 || code == nil || err != nil {
		return nil, err
	}
	// debug/gosym allocates for as many functions as the header claims.
	const headerBytes, leastPerFunction = 8, 8
	header := fields{file: file, data: data}
	header.take(headerBytes)
	if header.word() > uint64(len(data)/leastPerFunction) || data[7] != byte(wordBytes(file)) {
		return nil, errors.New("its header is wrong")
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, goTextStart(file, code, data)))
	if err != nil {
		return nil, err
	}
	if len(table.Funcs) == 0 {
		return nil, errors.New("it lists no functions, or is of an unknown version")
	}
	symbols := make([]symbol, 0, len(table.Funcs))
	for _, f := range table.Funcs {
		if f.Name != "" && f.Entry < f.End {
			symbols = append(symbols, symbol{name: f.Name, start: f.Entry, end: f.End, sized: true})
		}
	}
	return symbols, nil
}

// goTextStart finds the address that Go's table counts from. With cgo, C code comes before it.
func goTextStart(file *elf.File, code *elf.Section, table []byte) uint64 {
	size := wordBytes(file)
	header := fields{file: file, data: table}
	header.take(8 + 2*size)
	// Since Go 1.26 it is only in the runtime's moduledata.
	const wordsBeforeText = 22
	module := fields{file: file, data: smallSection(file, ".go.module")}
	module.take(wordsBeforeText * size)
	for _, start := range []uint64{module.word(), header.word()} {
		if start-code.Addr < code.Size {
			return start
		}
	}
	return code.Addr
}

func firstSection(file *elf.File, names ...string) *elf.Section {
	for _, name := range names {
		if s := file.Section(name); s != nil {
			return s
		}
	}
	return nil
}
