// Package debuginfo finds source lines and inlined calls in an ELF file's DWARF, by link-time address.
// It reads a unit's line table, and apart from that its functions, when they are first asked for.
// Damage costs the unit that has it, and is kept for a warning. A [File] is for one goroutine at a time.
package debuginfo

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sort"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

// maxSectionBytes bounds what a small compressed file can ask for. DWARF's offsets have 32 bits.
const maxSectionBytes int64 = 1 << 32

// File is the DWARF of one ELF file.
type File struct {
	order    binary.ByteOrder
	sections map[string][]byte // by the name after ".debug_"
	unmap    func()
	code     []Range // the sections with instructions
	zero     addressZero
	units    []*unit // in the file's order
	spans    spans[*unit]
	atZero   []span[*unit] // apart from the others, as most are of discarded code
	paths    map[string]string
	damage   []error

	path string // on the host
	// main is the file whose DWARF this is a further part of, if it is one.
	main, shared    *File
	hasSoughtShared bool
}

// Open reads which units a file has. It has no further need of r. Further parts are looked for beside the path.
func Open(r io.ReaderAt, path string) (*File, error) {
	f := &File{sections: map[string][]byte{}, paths: map[string]string{}, path: path}
	var mapped []byte
	mapped, f.unmap = mapFile(r)
	if err := WithELF(r, func(file *elf.File) error { return f.readSections(mapped, file, "") }); err != nil {
		f.Close()
		return nil, err
	}
	f.clearOffsetsHeader()
	f.try("the list of units", f.findUnits)
	f.indexUnits()
	return f, nil
}

// clearOffsetsHeader is for debug/dwarf, which reads a unit's first names before it knows where their offsets begin.
// It then takes this header for offsets, and in 64-bit DWARF gives up on them.
func (f *File) clearOffsetsHeader() {
	const versionAndPadding = 4
	offsets := f.sections["str_offsets"]
	c := cursor{data: offsets, order: f.order}
	if table := c.unit(); !table.failed {
		table.take(versionAndPadding)
		clear(offsets[:len(offsets)-len(c.data)-len(table.data)])
	}
}

// Close releases the file, which must not be used again.
func (f *File) Close() { f.unmap() }

// Damage returns a fault for each part that has been asked for and could not be read.
func (f *File) Damage() []error { return f.damage }

// guarded turns a panic into an error. The standard library is not hardened against malformed files,
// and a mapped file faults if it is cut short meanwhile.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return read()
}

// WithELF parses an ELF file and passes it to use. If damage makes either panic, that is returned as an error.
func WithELF(r io.ReaderAt, use func(*elf.File) error) error {
	return guarded(func() error {
		file, err := elf.NewFile(r)
		if err != nil {
			return err
		}
		return use(file)
	})
}

// try notes the failure of read as damage, and reports success.
func (f *File) try(what string, read func() error) bool {
	err := guarded(read)
	if err != nil {
		main := cmp.Or(f.main, f)
		main.damage = append(main.damage, fmt.Errorf("%s: %w", what, err))
	}
	return err == nil
}

var usedSections = []string{
	"info", "abbrev", "aranges", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists", "sup",
}

// The other sections that are used, which keep their whole names.
const altLink, buildID = ".gnu_debugaltlink", ".note.gnu.build-id"

// readSections takes those whose names have a suffix.
func (f *File) readSections(mapped []byte, file *elf.File, suffix string) error {
	f.order = file.ByteOrder
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			f.code = append(f.code, Range{s.Addr, s.Addr + s.Size})
		}
		prefix, name, _ := strings.Cut(strings.TrimSuffix(s.Name, suffix), "debug_")
		if s.Name == altLink || s.Name == buildID {
			name = s.Name
		} else if prefix != "." && prefix != ".z" || !slices.Contains(usedSections, name) {
			continue
		}
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		data, err := content(s, mapped)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		f.sections[name] = data
	}
	if f.isCode(0) {
		f.zero = readAddressZero(file)
	}
	return nil
}

// content returns a section as a part of the mapped file if it can, so that only what is used is read.
func content(s *elf.Section, mapped []byte) ([]byte, error) {
	isPlain := s.Flags&elf.SHF_COMPRESSED == 0 && !strings.HasPrefix(s.Name, ".z")
	if size := uint64(len(mapped)); isPlain && s.Offset <= size && s.Size <= size-s.Offset {
		return slices.Clip(mapped[s.Offset:][:s.Size]), nil
	}
	s.Open() // a .zdebug section learns its size here
	if s.Size > uint64(maxSectionBytes) {
		return nil, diag.OverLimit("it is too large", maxSectionBytes, "bytes", "build fewer files with -g")
	}
	return s.Data()
}

func (f *File) isCode(address uint64) bool {
	return slices.ContainsFunc(f.code, func(r Range) bool { return r.holds(address) })
}

// Place is where in the source an instruction comes from.
type Place struct {
	Line event.Line // zero if it has none
	// In is the innermost inlined copy, or nil in the function's own code.
	In *Copy
}

// At returns the place of the instruction at an address.
func (f *File) At(address uint64) Place {
	u, rows := f.rowsAt(address)
	if u == nil {
		return Place{}
	}
	inlined := u.copyAt(address)
	if u.damaged {
		return Place{}
	}
	return Place{rows[len(rows)-1].source(), inlined}
}

// rowsAt returns the unit that has an address, and the rows in force there, which share one address.
func (f *File) rowsAt(address uint64) (*unit, []row) {
	if u := f.spans.at(address); u != nil {
		if rows := u.rowsAt(address); rows != nil {
			return u, rows
		}
		return nil, nil
	}
	for _, s := range f.atZero {
		if !s.holds(address) {
			continue
		}
		if rows := s.value.rowsAt(address); rows != nil {
			return s.value, rows
		}
	}
	return nil, nil
}

var errCutShort = errors.New("it is cut short")

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

func (r Range) holds(address uint64) bool { return r.Start <= address && address < r.End }

type span[T comparable] struct {
	Range
	value T
}

// spans is sorted and disjoint.
type spans[T comparable] []span[T]

// disjoint gives an address that several have to the first. A linker keeps the first copy of a
// template, and points the DWARF of the others at it.
func disjoint[T comparable](all []span[T]) spans[T] {
	slices.SortStableFunc(all, func(a, b span[T]) int { return cmp.Compare(a.Start, b.Start) })
	kept := all[:0]
	var end uint64
	for _, s := range all {
		s.Start = max(s.Start, end)
		if s.Start < s.End {
			kept = append(kept, s)
			end = s.End
		}
	}
	return kept
}

func (s spans[T]) at(address uint64) (value T) {
	i := sort.Search(len(s), func(i int) bool { return s[i].End > address })
	if i < len(s) && s[i].holds(address) {
		return s[i].value
	}
	return value
}
