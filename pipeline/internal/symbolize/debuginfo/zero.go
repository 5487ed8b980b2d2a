package debuginfo

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"
)

// addressZero is what the symbols say of address 0, in a file that has code there.
// A linker leaves the DWARF of discarded functions at 0 too, so only they tell which is real.
type addressZero struct {
	functions map[string]uint64 // sizes by name, without a clone's suffix
	isData    bool              // as with a Cortex-M's vectors
}

func readAddressZero(file *elf.File) addressZero {
	zero := addressZero{functions: map[string]uint64{}}
	all, _ := file.Symbols() // with none, no function is known to be there
	for _, s := range all {
		if int(s.Section) >= len(file.Sections) || file.Sections[s.Section].Flags&elf.SHF_EXECINSTR == 0 {
			continue
		}
		isThumb := file.Machine == elf.EM_ARM && s.Value == 1
		switch kind := elf.ST_TYPE(s.Info); {
		case kind == elf.STT_FUNC && (s.Value == 0 || isThumb):
			name, _, _ := strings.Cut(s.Name, ".")
			zero.functions[name] = s.Size
		case s.Value == 0 && (kind == elf.STT_OBJECT || s.Name == "$d"):
			zero.isData = true
		}
	}
	return zero
}

// has reports whether a function whose DWARF puts it from 0 up to end is really there.
func (z addressZero) has(f *Function, end uint64) bool {
	for symbol, size := range z.functions {
		// A static C++ function has a mangled symbol, but no linkage name.
		isNamed := symbol == f.Name || strings.HasPrefix(symbol, "_Z") && strings.Contains(symbol, f.bareName)
		if isNamed && (size == end || size == 0) {
			return true
		}
	}
	return false
}

// realSequence returns the one of a unit's sequences at address 0 whose code was kept, or nil.
func (u *unit) realSequence(candidates []*sequence) *sequence {
	if len(candidates) == 0 {
		return nil
	}
	t := u.functions()
	real := t.spans.at(0)
	if real == nil {
		// Assembly has lines without functions.
		if len(t.discarded) > 0 || u.file.zero.isData {
			return nil
		}
		return u.file.longestThatFits(candidates)
	}
	end := t.spans[0].End
	candidates = slices.DeleteFunc(candidates, func(s *sequence) bool {
		return s.End < end || s.End > end && slices.Contains(t.discarded, s.End)
	})
	if len(candidates) == 0 {
		return nil
	}
	distance := func(s *sequence) uint { return uint(int(s.rows[0].line) - real.Function.Declared.Number) }
	return slices.MinFunc(candidates, func(a, b *sequence) int { return cmp.Compare(distance(a), distance(b)) })
}

// longestThatFits chooses among sequences at 0 that cover the function there, and no other unit's code.
func (f *File) longestThatFits(candidates []*sequence) (best *sequence) {
	var least uint64
	for _, size := range f.zero.functions {
		least = max(least, size)
	}
	for _, s := range candidates {
		if s.End >= least && (len(f.spans) == 0 || s.End <= f.spans[0].Start) {
			best = s
			least = s.End
		}
	}
	return best
}
