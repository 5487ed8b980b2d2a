package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"sort"
	"strings"

	"emutrace/pipeline/internal/event"
)

type row struct {
	address     uint64
	line        int32
	isStatement bool
	file        *dwarf.LineFile
}

// sequence is the rows of some code that is in one piece.
type sequence struct {
	Range
	rows []row
}

type lineTable struct {
	files     []*dwarf.LineFile
	sequences spans[*sequence]
	dropped   []*sequence // of code that the linker has left out
}

func (r row) source() event.Line {
	if r.file == nil || r.line <= 0 {
		return event.Line{}
	}
	return event.Line{File: r.file.Name, Number: int(r.line)}
}

// fileOf returns the file that an attribute of an entry names, or "".
func (u *unit) fileOf(e *dwarf.Entry, attr dwarf.Attr) string {
	index, hasFile := e.Val(attr).(int64)
	if !hasFile {
		return ""
	}
	if files := u.lineTable().files; uint64(index) < uint64(len(files)) && files[index] != nil {
		return files[index].Name
	}
	return ""
}

func (u *unit) callSite(e *dwarf.Entry) event.Line {
	file := u.fileOf(e, dwarf.AttrCallFile)
	number, _ := e.Val(dwarf.AttrCallLine).(int64)
	if file == "" || number <= 0 {
		return event.Line{}
	}
	return event.Line{File: file, Number: int(number)}
}

func (u *unit) rowsAt(address uint64) []row {
	s := u.lineTable().sequences.at(address)
	if s == nil || u.damaged {
		return nil
	}
	end := sort.Search(len(s.rows), func(i int) bool { return s.rows[i].address > address })
	start := sort.Search(end, func(i int) bool { return s.rows[i].address == s.rows[end-1].address })
	return s.rows[start:end]
}

func (u *unit) lineTable() *lineTable {
	u = cmp.Or(u.skeleton, u)
	if u.lines == nil {
		u.lines = new(lineTable)
		u.try(u.readLines)
	}
	return u.lines
}

func (u *unit) readLines() error {
	root, err := u.entry(dwarf.Offset(u.root))
	if err != nil {
		return err
	}
	offset, hasLines := root.Val(dwarf.AttrStmtList).(int64)
	if !hasLines {
		return nil
	}
	directories, err := u.file.readLineHeader(uint64(offset))
	if err != nil {
		return err
	}
	if root.Val(attrGNUDwoName) != nil {
		u.file.try("split DWARF", func() error { return errors.New("only version 5 can be read; build with -gdwarf-5") })
	}
	r, err := u.data.LineReader(root)
	if err != nil {
		return err
	}
	sequences, err := readSequences(r)
	if err != nil {
		return err
	}
	u.lines.files = r.Files()
	home := u.text(root, dwarf.AttrCompDir)
	_, isHomeKnown := root.Val(dwarf.AttrCompDir).(string)
	for i, file := range u.lines.files {
		// debug/dwarf leaves the unit's directory out of a path in version 5, unless that is the file's own.
		hasHome := isHomeKnown
		if i < len(directories) {
			hasHome = directories[i] == 0
		}
		if file != nil {
			file.Name = u.file.sourcePath(home, file.Name, hasHome)
		}
	}
	var kept []span[*sequence]
	var atZero []*sequence
	for _, s := range sequences {
		switch {
		case !u.file.isCode(s.Start):
			u.lines.dropped = append(u.lines.dropped, s)
		case s.Start == 0:
			atZero = append(atZero, s)
		default:
			kept = append(kept, span[*sequence]{s.Range, s})
		}
	}
	real := u.realSequence(slices.Clone(atZero))
	for _, s := range atZero {
		if s == real {
			kept = append(kept, span[*sequence]{s.Range, s})
		} else {
			u.lines.dropped = append(u.lines.dropped, s)
		}
	}
	u.lines.sequences = disjoint(kept)
	return nil
}

func readSequences(r *dwarf.LineReader) (sequences []*sequence, err error) {
	var rows []row
	var e dwarf.LineEntry
	for {
		switch err := r.Next(&e); {
		case errors.Is(err, io.EOF) && len(rows) > 0:
			return nil, errors.New("its line table is cut short")
		case errors.Is(err, io.EOF):
			return sequences, nil
		case err != nil:
			return nil, err
		case !e.EndSequence:
			rows = append(rows, row{e.Address, int32(e.Line), e.IsStmt, e.File})
		case len(rows) > 0:
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.address, b.address) })
			sequences = append(sequences, &sequence{Range{rows[0].address, e.Address}, slices.Clone(rows)})
			rows = rows[:0]
		}
	}
}

// sourcePath gives a file one spelling, and one string, in all units. A reproducible build makes both the unit's directory
// and absolute paths relative to its top, and nothing tells those from paths within the directory but where the file is.
func (f *File) sourcePath(home, name string, hasHome bool) string {
	whole := name
	if !path.IsAbs(name) && (!hasHome || path.IsAbs(home)) {
		whole = path.Join(home, name)
	}
	if f.paths[whole] == "" {
		f.paths[whole] = path.Clean(whole)
		fromTop, isInHome := strings.CutPrefix(f.paths[whole], path.Clean(home)+"/")
		if isInHome && !path.IsAbs(whole) && !exists(whole) && exists(fromTop) {
			f.paths[whole] = fromTop
		}
	}
	return f.paths[whole]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readLineHeader returns the index of each file's directory, in version 5. It refuses counts that a table has no room
// for, as debug/dwarf would allocate that many, and running out of memory is no panic to recover from.
func (f *File) readLineHeader(offset uint64) (directories []uint64, err error) {
	section := cursor{data: f.sections["line"], order: f.order}
	section.take(offset)
	c := section.unit()
	if version := c.unsigned(2); version >= 5 {
		c.take(2 + c.offsetBytes + 5) // the fields before opcode_base
		c.take(c.unsigned(1) - 1)     // the lengths of the opcodes
		readEntries(&c)               // the directories
		directories = readEntries(&c)
	}
	if c.failed {
		return nil, errors.New("its line table has a bad header")
	}
	return directories, nil
}

// readEntries passes a list of paths in the header of a version 5 line table, and returns their directories.
func readEntries(c *cursor) (directories []uint64) {
	const directoryIndex = 2
	type field struct{ meaning, form uint64 }
	fields := make([]field, c.unsigned(1))
	for i := range fields {
		fields[i] = field{c.leb128(), c.leb128()}
	}
	count := c.leb128()
	c.failed = c.failed || count > uint64(len(c.data))
	for ; count > 0 && !c.failed; count-- {
		var directory uint64
		for _, f := range fields {
			if value := readField(c, f.form); f.meaning == directoryIndex {
				directory = value
			}
		}
		directories = append(directories, directory)
	}
	return directories
}

// readField returns 0 for one that is no small number.
func readField(c *cursor, form uint64) uint64 {
	const block, text, udata, strx, data1, data2 = 0x09, 0x08, 0x0f, 0x1a, 0x0b, 0x05
	sizes := map[uint64]uint64{
		data1: 1, data2: 2, 0x06: 4, 0x07: 8, 0x1e: 16, // data
		0x25: 1, 0x26: 2, 0x27: 3, 0x28: 4, // strx
		0x0e: c.offsetBytes, 0x1d: c.offsetBytes, 0x1f: c.offsetBytes, // strp, strp_sup and line_strp
	}
	switch form {
	case text:
		c.skipString()
	case block:
		c.take(c.leb128())
	case udata, strx:
		return c.leb128()
	case data1, data2:
		return c.unsigned(sizes[form])
	default:
		c.failed = c.failed || sizes[form] == 0
		c.take(sizes[form])
	}
	return 0
}
