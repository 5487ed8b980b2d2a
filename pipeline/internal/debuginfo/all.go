package debuginfo

import (
	"iter"
	"slices"

	"emutrace/pipeline/internal/event"
)

// unitsWithCode leaves out the units of which the linker kept nothing.
func (f *File) unitsWithCode() []*unit {
	hasCode := map[*unit]bool{}
	for _, s := range slices.Concat(f.spans, f.atZero) {
		hasCode[s.value] = true
	}
	return slices.DeleteFunc(slices.Clone(f.units), func(u *unit) bool { return !hasCode[u] })
}

// Lines yields every stretch of code that has a line. It reads all units.
func (f *File) Lines() iter.Seq2[Range, event.Line] {
	return func(yield func(Range, event.Line) bool) {
		for _, u := range f.unitsWithCode() {
			for _, s := range u.lineTable().sequences {
				if owner, _ := f.rowsAt(s.Start); owner != u {
					continue
				}
				for i, r := range s.value.rows {
					code := Range{r.address, s.End}
					if i+1 < len(s.value.rows) {
						code.End = s.value.rows[i+1].address
					}
					if line := r.source(); code.Start < code.End && line.Number > 0 && !yield(code, line) {
						return
					}
				}
			}
		}
	}
}

// Copies yields the code of every function, each followed by what is inlined in it. It reads all units.
func (f *File) Copies() iter.Seq[*Copy] {
	return func(yield func(*Copy) bool) {
		for _, u := range f.unitsWithCode() {
			for _, s := range u.functions().spans {
				if owner, _ := f.rowsAt(s.Start); owner == u && s.Start == s.value.Entry && !s.value.visit(yield) {
					return
				}
			}
			u.tree, u.data = nil, nil // all units together would take several times the file's size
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
