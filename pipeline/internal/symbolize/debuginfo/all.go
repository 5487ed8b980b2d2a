package debuginfo

import (
	"cmp"
	"iter"

	"emutrace/pipeline/internal/event"
)

// LineCode is a stretch of code that has a line. That of a function which the linker has dropped is empty.
type LineCode struct {
	Range
	Line event.Line
	In   *Copy // the innermost; nil if that is not known
}

// Lines yields all of them. It reads all units.
func (f *File) Lines() iter.Seq[LineCode] {
	return func(yield func(LineCode) bool) {
		for _, u := range f.units {
			for _, code := range u.lineCodes() {
				if code.Line.Number > 0 && !yield(code) {
					return
				}
			}
			u.forget()
		}
	}
}

func (u *unit) lineCodes() (all []LineCode) {
	for _, s := range u.lineTable().sequences {
		if owner, _ := u.file.rowsAt(s.Start); owner != u {
			continue
		}
		for i, r := range s.value.rows {
			code := Range{r.address, s.End}
			if i+1 < len(s.value.rows) {
				code.End = s.value.rows[i+1].address
			}
			if code.Start < code.End {
				all = append(all, LineCode{code, r.source(), cmp.Or(u.copyAt(code.Start), u.functions().spans.at(code.Start))})
			}
		}
	}
	for _, s := range u.lineTable().dropped {
		for _, r := range s.rows {
			all = append(all, LineCode{Line: r.source()})
		}
	}
	return all
}

// forget drops a unit's functions, as those of all units together would take several times the file's size.
func (u *unit) forget() { u.tree, u.data, u.split = nil, nil, nil }

// Copies yields the code of every function, each followed by what is inlined in it. One that the linker has
// dropped has no ranges. It reads all units.
func (f *File) Copies() iter.Seq[*Copy] {
	return func(yield func(*Copy) bool) {
		for _, u := range f.units {
			for _, s := range u.functions().spans {
				if owner, _ := f.rowsAt(s.Start); owner == u && s.Start == s.value.Entry && !s.value.visit(yield) {
					return
				}
			}
			for _, dropped := range u.functions().dropped {
				if !yield(&Copy{Function: dropped}) {
					return
				}
			}
			u.forget()
		}
	}
}

func (c *Copy) visit(yield func(*Copy) bool) bool {
	if !yield(c) {
		return false
	}
	for _, inlined := range c.inlined {
		if !inlined.visit(yield) {
			return false
		}
	}
	return true
}
