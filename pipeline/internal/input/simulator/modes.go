package simulator

import (
	"cmp"
	"debug/elf"
	"io"
	"slices"
	"strings"

	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize/debuginfo"
)

// modeMark is where a 32-bit ARM program says that ARM or Thumb code begins.
type modeMark struct {
	address uint64
	set     isa.Set
}

// readModeMarks returns a program's mapping symbols and functions, by address.
// A stripped or damaged file has none.
func readModeMarks(content io.ReaderAt) (marks []modeMark) {
	var table []elf.Symbol
	err := debuginfo.WithELF(content, func(file *elf.File) (err error) {
		table, err = file.Symbols()
		return err
	})
	if err != nil {
		return nil
	}
	for _, s := range table {
		name, _, _ := strings.Cut(s.Name, ".")
		isFunction := elf.ST_TYPE(s.Info) == elf.STT_FUNC
		switch {
		case name == "$t" || isFunction && s.Value%2 == 1:
			marks = append(marks, modeMark{s.Value &^ 1, isa.Thumb})
		case name == "$a" || isFunction:
			marks = append(marks, modeMark{s.Value, isa.ARM})
		}
	}
	slices.SortFunc(marks, func(a, b modeMark) int { return cmp.Compare(a.address, b.address) })
	return marks
}

// modeAt returns the set of the last mark at or before an address, if there is one.
func modeAt(marks []modeMark, address uint64) (set isa.Set, isMarked bool) {
	after, _ := slices.BinarySearchFunc(marks, address+1, func(m modeMark, address uint64) int {
		return cmp.Compare(m.address, address)
	})
	if after == 0 {
		return isa.ARM, false
	}
	return marks[after-1].set, true
}
