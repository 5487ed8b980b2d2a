package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"sort"
)

// unit is a compilation unit.
type unit struct {
	file       *File
	start, end uint64 // in .debug_info
	root       uint64 // where its first entry is
	damaged    bool

	addressBytes uint64
	// These are of split DWARF. A skeleton and its split unit have one id, and the former's base address.
	isSkeleton      bool
	id, base        uint64
	skeleton, split *unit

	data   *dwarf.Data
	lines  *lineTable
	tree   *tree
	starts map[uint64]dwarf.Offset // the entries of functions, by address
}

func (f *File) findUnits() error {
	info := f.sections["info"]
	c := cursor{data: info, order: f.order}
	for len(c.data) > 0 {
		u := &unit{file: f, start: uint64(len(info) - len(c.data))}
		body := c.unit()
		if c.failed {
			return fmt.Errorf("from %#x on: %w", u.start, errCutShort)
		}
		u.end = uint64(len(info) - len(c.data))
		if len(body.data) == 0 {
			continue // padding
		}
		u.root = u.end - uint64(len(body.data)) + u.readHeader(body)
		f.units = append(f.units, u)
	}
	return nil
}

// readHeader returns the size of a unit's header after its length.
func (u *unit) readHeader(body cursor) uint64 {
	const typeUnit, skeleton, splitCompile, splitType = 2, 4, 5, 6
	if version := body.unsigned(2); version < 5 {
		return 3 + body.offsetBytes
	}
	kind := body.unsigned(1)
	u.addressBytes = body.unsigned(1)
	body.take(body.offsetBytes)
	switch kind {
	case skeleton, splitCompile:
		u.isSkeleton = kind == skeleton
		u.id = body.unsigned(8)
		return 12 + body.offsetBytes
	case typeUnit, splitType:
		return 12 + 2*body.offsetBytes
	}
	return 4 + body.offsetBytes
}

// unitOf returns the unit that holds an offset in .debug_info, or nil.
func (f *File) unitOf(offset uint64) *unit {
	i := sort.Search(len(f.units), func(i int) bool { return f.units[i].end > offset })
	if i == len(f.units) || offset < f.units[i].start {
		return nil
	}
	return f.units[i]
}

// indexUnits finds the addresses of each unit: in .debug_aranges, which not all compilers write, or in the unit.
func (f *File) indexUnits() {
	listed := map[uint64][]Range{}
	if guarded(func() error { return f.readAddressRanges(listed) }) != nil {
		clear(listed) // the units say the same
	}
	var all []span[*unit]
	for _, u := range f.units {
		ranges, isListed := listed[u.start]
		if !isListed {
			u.try(func() (err error) {
				ranges, err = u.ownRanges()
				return err
			})
		}
		for _, r := range ranges {
			switch {
			case !f.isCode(r.Start):
			case r.Start == 0:
				f.atZero = append(f.atZero, span[*unit]{r, u})
			default:
				all = append(all, span[*unit]{r, u})
			}
		}
	}
	f.spans = disjoint(all)
}

func (f *File) readAddressRanges(byUnit map[uint64][]Range) error {
	for c := (cursor{data: f.sections["aranges"], order: f.order}); len(c.data) > 0; {
		before := len(c.data)
		set := c.unit()
		set.take(2) // the version
		owner := set.unsigned(set.offsetBytes)
		addressBytes := set.unsigned(1)
		set.take(1) // the size of a segment
		if addressBytes != 4 && addressBytes != 8 {
			return errors.New("bad size of an address")
		}
		header := uint64(before - len(c.data) - len(set.data))
		set.take(-header % (2 * addressBytes))
		for len(set.data) > 0 {
			start := set.unsigned(addressBytes)
			if size := set.unsigned(addressBytes); size > 0 {
				byUnit[owner] = append(byUnit[owner], Range{start, start + size})
			}
		}
		if set.failed {
			return errCutShort
		}
	}
	return nil
}

func (u *unit) ownRanges() ([]Range, error) {
	defer func() { u.data = nil }() // most units never run
	root, err := u.entry(dwarf.Offset(u.root))
	if err != nil {
		return nil, err
	}
	return u.ranges(root)
}

// ranges returns the addresses of an entry, in its own order and without empty ones.
func (u *unit) ranges(e *dwarf.Entry) (ranges []Range, err error) {
	if list, hasList := e.Val(dwarf.AttrRanges).(uint64); hasList && u.skeleton != nil {
		return u.splitRanges(list)
	}
	pairs, err := u.data.Ranges(e)
	for _, pair := range pairs {
		if pair[0] < pair[1] {
			ranges = append(ranges, Range{pair[0], pair[1]})
		}
	}
	return ranges, err
}

// try runs read unless the unit is damaged, and marks it so if read fails.
func (u *unit) try(read func() error) {
	if !u.damaged && !u.file.try(fmt.Sprintf("the unit at %#x", u.start), read) {
		u.damaged = true
	}
}

// open makes debug/dwarf see this unit alone, as it would parse the abbreviations of all, and give up on all
// if one is damaged. While it looks, one header covers the units before, so that offsets stay as they are.
func (u *unit) open() error {
	const coverBytes, coverVersion = 11, 4
	s := u.file.sections
	info := s["info"][:u.end]
	if u.start >= coverBytes {
		original := [coverBytes]byte(info)
		defer copy(info, original[:])
		u.file.order.PutUint32(info, uint32(u.start-4))
		u.file.order.PutUint16(info[4:], coverVersion)
		u.file.order.PutUint32(info[6:], uint32(len(s["abbrev"])-1)) // an empty table
	}
	data, err := dwarf.New(s["abbrev"], nil, nil, info, s["line"], nil, s["ranges"], s["str"])
	if err != nil {
		return err
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		if err := data.AddSection(".debug_"+name, s[name]); err != nil {
			return err
		}
	}
	u.data = data
	return nil
}

func (u *unit) reader(at dwarf.Offset) (*dwarf.Reader, error) {
	if u.data == nil {
		if err := u.open(); err != nil {
			return nil, err
		}
	}
	r := u.data.Reader()
	r.Seek(at)
	return r, nil
}

func (u *unit) entry(at dwarf.Offset) (*dwarf.Entry, error) {
	r, err := u.reader(at)
	if err != nil {
		return nil, err
	}
	e, err := r.Next()
	if err == nil && e == nil {
		err = errCutShort
	}
	return e, err
}
