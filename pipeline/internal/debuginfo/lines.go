package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"io"
	"path"
	"slices"
	"sort"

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
	if err := u.file.checkLineHeader(uint64(offset)); err != nil {
		return err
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
	directory, _ := root.Val(dwarf.AttrCompDir).(string)
	for _, file := range u.lines.files {
		if file != nil {
			file.Name = u.file.sourcePath(directory, file.Name)
		}
	}
	var kept []span[*sequence]
	var atZero []*sequence
	for _, s := range sequences {
		switch {
		case !u.file.isCode(s.Start):
		case s.Start == 0:
			atZero = append(atZero, s)
		default:
			kept = append(kept, span[*sequence]{s.Range, s})
		}
	}
	if s := u.realSequence(atZero); s != nil {
		kept = append(kept, span[*sequence]{s.Range, s})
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

// sourcePath gives a file one spelling, and one string, in all units.
func (f *File) sourcePath(directory, name string) string {
	if path.IsAbs(directory) && !path.IsAbs(name) {
		name = directory + "/" + name
	}
	if f.paths[name] == "" {
		f.paths[name] = path.Clean(name)
	}
	return f.paths[name]
}

// checkLineHeader refuses counts of directories and files that a table has no room for.
// debug/dwarf would allocate that many, and running out of memory is no panic to recover from.
func (f *File) checkLineHeader(offset uint64) error {
	section := cursor{data: f.sections["line"], order: f.order}
	section.take(offset)
	c := section.unit()
	if version := c.unsigned(2); version >= 5 {
		c.take(2 + c.offsetBytes + 5) // the fields before opcode_base
		c.take(c.unsigned(1) - 1)     // the lengths of the opcodes
		skipEntries(&c)               // directories
		skipEntries(&c)               // files
	}
	if c.failed {
		return errors.New("its line table has a bad header")
	}
	return nil
}

// skipEntries passes a list of paths in the header of a version 5 line table.
func skipEntries(c *cursor) {
	const block, text, udata, strx = 0x09, 0x08, 0x0f, 0x1a
	sizes := map[uint64]uint64{
		0x0b: 1, 0x05: 2, 0x06: 4, 0x07: 8, 0x1e: 16, // data
		0x25: 1, 0x26: 2, 0x27: 3, 0x28: 4, // strx
		0x0e: c.offsetBytes, 0x1d: c.offsetBytes, 0x1f: c.offsetBytes, // strp, strp_sup and line_strp
	}
	forms := make([]uint64, c.unsigned(1))
	for i := range forms {
		c.leb128() // what the field means
		forms[i] = c.leb128()
	}
	count := c.leb128()
	c.failed = c.failed || count > uint64(len(c.data))
	for ; count > 0 && !c.failed; count-- {
		for _, form := range forms {
			switch form {
			case text:
				c.skipString()
			case block:
				c.take(c.leb128())
			case udata, strx:
				c.leb128()
			default:
				c.failed = c.failed || sizes[form] == 0
				c.take(sizes[form])
			}
		}
	}
}
