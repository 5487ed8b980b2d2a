package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"emutrace/pipeline/internal/event"
)

// Declared returns the line that declares the function at an address, or else the line of its first code,
// as for assembly. It skips the bodies of functions and types where it can, so it costs less than [File.At].
func (f *File) Declared(address uint64) event.Line {
	u, rows := f.rowsAt(address)
	if u == nil {
		return event.Line{}
	}
	var declared event.Line
	u.whole().try(func() (err error) {
		declared, err = u.whole().declaredAt(address)
		return err
	})
	if declared.File != "" && declared.Number > 0 {
		return declared
	}
	// Earlier rows may end the function before, and later ones may be of code that is inlined at its start.
	if i := slices.IndexFunc(rows, func(r row) bool { return r.isStatement }); i >= 0 {
		return rows[i].source()
	}
	return rows[len(rows)-1].source()
}

func (u *unit) declaredAt(address uint64) (declared event.Line, err error) {
	if u.starts == nil {
		u.starts = map[uint64]dwarf.Offset{}
		if err := u.findStarts(); err != nil {
			return declared, err
		}
	}
	at, found := u.starts[address]
	for i := 0; found && u != nil && i < maxReferences; i++ {
		e, err := u.entry(at)
		if err != nil {
			return declared, err
		}
		declared = u.completed(declared, e)
		var next reference
		next, found = u.referenceOf(e)
		u, at = next.unit, next.offset
	}
	return declared, nil
}

// findStarts notes where each piece of a function begins, but for address 0, where discarded functions are too.
func (u *unit) findStarts() error {
	r, err := u.reader(dwarf.Offset(u.root))
	if err != nil {
		return err
	}
	// An entry takes at least a byte, but the reader can stall at a damaged end.
	for range u.end - u.start {
		e, err := r.Next()
		if e == nil {
			return err
		}
		switch e.Tag {
		case dwarf.TagCompileUnit, dwarf.TagNamespace, dwarf.TagModule:
			continue
		case dwarf.TagSubprogram:
			ranges, err := u.ranges(e)
			if err != nil {
				return err
			}
			for _, code := range ranges {
				if code.Start != 0 {
					u.starts[code.Start] = cmp.Or(u.starts[code.Start], e.Offset)
				}
			}
		}
		// Without a sibling's offset, skipping is no faster than reading. One that leads back is damage.
		if sibling, _ := e.Val(dwarf.AttrSibling).(dwarf.Offset); sibling > e.Offset && uint64(sibling) < u.end {
			r.Seek(sibling)
		}
	}
	return errCutShort
}

// completed adds what an entry says of a declaration. A definition leaves out the file or the line
// where its declaration has the same.
func (u *unit) completed(declared event.Line, e *dwarf.Entry) event.Line {
	number, _ := e.Val(dwarf.AttrDeclLine).(int64)
	return event.Line{
		File:   cmp.Or(declared.File, u.fileOf(e, dwarf.AttrDeclFile)),
		Number: cmp.Or(declared.Number, int(number)),
	}
}

// referenceOf returns the entry that says more of the same function.
func (u *unit) referenceOf(e *dwarf.Entry) (next reference, refers bool) {
	return u.follow(e, dwarf.AttrAbstractOrigin, dwarf.AttrSpecification)
}
