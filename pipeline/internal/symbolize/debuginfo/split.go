package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// This file reads split DWARF. The program keeps a skeleton of each unit with its lines and its addresses, and the
// functions are in a .dwo file.

const attrGNUDwoName dwarf.Attr = 0x2130 // before version 5

// whole returns the unit that has this one's functions.
func (u *unit) whole() *unit {
	if u.split == nil {
		u.split = u
		if u.isSkeleton {
			u.file.try("split DWARF", u.openSplit)
		}
	}
	return u.split
}

func (u *unit) openSplit() error {
	root, err := u.entry(dwarf.Offset(u.root))
	if err != nil {
		return err
	}
	name := u.text(root, dwarf.AttrDwoName)
	places := []string{name, filepath.Join(u.text(root, dwarf.AttrCompDir), name)}
	if !filepath.IsAbs(name) {
		places[0] = filepath.Join(filepath.Dir(u.file.path), name)
	}
	for _, place := range append(places, filepath.Join(filepath.Dir(u.file.path), filepath.Base(name))) {
		if split := u.findSplit(u.file.openPart(place, ".dwo")); split != nil {
			u.split = split
			return split.adopt(u, root)
		}
	}
	return fmt.Errorf("%s is missing or of another build", name)
}

// openPart returns a further file of this one's DWARF, or nil if that cannot be read.
func (f *File) openPart(path, suffix string) *File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, err := os.ReadFile(path)
	part := &File{sections: map[string][]byte{}, paths: f.paths, path: path, main: f}
	if err == nil {
		err = WithELF(
			bytes.NewReader(content),
			func(file *elf.File) error { return part.readSections(content, file, suffix) },
		)
	}
	if err != nil || guarded(part.findUnits) != nil {
		return nil
	}
	part.code, part.zero = f.code, f.zero
	return part
}

func (u *unit) findSplit(part *File) *unit {
	for i := 0; part != nil && i < len(part.units); i++ {
		if split := part.units[i]; split.id == u.id {
			return split
		}
	}
	return nil
}

// adopt makes each table begin at its first entry, as debug/dwarf finds no bases in a split unit.
func (u *unit) adopt(skeleton *unit, root *dwarf.Entry) error {
	const offsetsHeader, rangesHeader = 4, 8 // after the length
	u.skeleton = skeleton
	u.base, _ = root.Val(dwarf.AttrLowpc).(uint64)
	sections := u.file.sections
	addresses := cursor{data: skeleton.file.sections["addr"]}
	first, _ := root.Val(dwarf.AttrAddrBase).(int64)
	addresses.take(uint64(first))
	sections["addr"] = addresses.data
	for name, header := range map[string]uint64{"str_offsets": offsetsHeader, "rnglists": rangesHeader} {
		table := (&cursor{data: sections[name], order: u.file.order}).unit()
		table.take(header)
		sections[name] = table.data
	}
	if addresses.failed {
		return errCutShort
	}
	return nil
}

// splitRanges reads a list of ranges itself, as their base address is the skeleton's.
func (u *unit) splitRanges(offset uint64) (ranges []Range, err error) {
	const end, baseIndex, indexes, indexAndLength, offsets = 0, 1, 2, 3, 4
	list := cursor{data: u.file.sections["rnglists"], order: u.file.order}
	list.take(offset)
	address := func() uint64 {
		table := cursor{data: u.file.sections["addr"], order: u.file.order}
		table.take(list.leb128() * u.addressBytes)
		return table.unsigned(u.addressBytes)
	}
	for base := u.base; !list.failed; {
		var r Range
		switch list.unsigned(1) {
		case end:
			return ranges, nil
		case baseIndex:
			base = address()
		case indexes:
			r = Range{address(), address()}
		case indexAndLength:
			r.Start = address()
			r.End = r.Start + list.leb128()
		case offsets:
			r = Range{base + list.leb128(), base + list.leb128()}
		default:
			list.failed = true
		}
		if r.Start < r.End {
			ranges = append(ranges, r)
		}
	}
	return nil, errors.New("a list of ranges is damaged")
}
