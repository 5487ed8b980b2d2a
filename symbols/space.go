package symbols

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Mapping is a range of addresses that shows part of a file.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file, of Start
	Path       string // in the guest
	Program    bool   // the file is the process's executable; set by [Space.Map]
	// Base is Start as first mapped, before any part was unmapped; set by [Space.Map].
	Base uint64
}

// FileOffset returns where in the file an address of the mapping lies.
func (m *Mapping) FileOffset(address uint64) uint64 { return address - m.Start + m.Offset }

// Space is a process's address space. The zero Space is empty, as after exec;
// threads made by clone share one; fork copies it with [Space.Fork].
type Space struct {
	mappings  []*Mapping // sorted and disjoint; never changed, as forks share them
	generated []*generatedSymbol
	program   *Mapping
}

type generatedSymbol struct {
	address uint64
	name    string
}

// Fork returns an independent copy.
func (s *Space) Fork() *Space {
	return &Space{slices.Clone(s.mappings), slices.Clone(s.generated), s.program}
}

// Len returns the number of mappings and generated symbols.
func (s *Space) Len() int { return len(s.mappings) + len(s.generated) }

// firstEndingAfter returns the index of the first mapping that ends after address.
func (s *Space) firstEndingAfter(address uint64) int {
	return sort.Search(len(s.mappings), func(i int) bool { return s.mappings[i].End > address })
}

// Map adds a mapping in place of whatever it overlaps. The first file that a
// space maps is its program.
func (s *Space) Map(m Mapping) {
	if m.Start >= m.End {
		return
	}
	if s.program == nil {
		s.program = &m
	}
	m.Base = m.Start
	m.Program = s.program == &m || m.Path != "" && m.Path == s.program.Path
	s.Unmap(m.Start, m.End)
	s.mappings = slices.Insert(s.mappings, s.firstEndingAfter(m.Start), &m)
}

// Unmap removes any range: part of a mapping, several, or none.
func (s *Space) Unmap(start, end uint64) {
	if start >= end {
		return
	}
	first := s.firstEndingAfter(start)
	last := first
	var kept []*Mapping
	for ; last < len(s.mappings) && s.mappings[last].Start < end; last++ {
		m := s.mappings[last]
		if m.Start < start {
			head := *m
			head.End = start
			kept = append(kept, &head)
		}
		if m.End > end {
			tail := *m
			tail.Start = end
			tail.Offset = m.FileOffset(end)
			kept = append(kept, &tail)
		}
	}
	s.mappings = slices.Replace(s.mappings, first, last, kept...)
	from, _ := s.findGenerated(start)
	to, _ := s.findGenerated(end)
	s.generated = slices.Delete(s.generated, from, to)
}

// Find returns the mapping that holds address, or nil. The caller must not change it.
func (s *Space) Find(address uint64) *Mapping {
	if i := s.firstEndingAfter(address); i < len(s.mappings) && s.mappings[i].Start <= address {
		return s.mappings[i]
	}
	return nil
}

func (s *Space) findGenerated(address uint64) (int, bool) {
	return slices.BinarySearchFunc(s.generated, address, func(g *generatedSymbol, address uint64) int {
		return cmp.Compare(g.address, address)
	})
}

// AddSymbol names generated code that starts at address.
func (s *Space) AddSymbol(address uint64, name string) {
	s.RemoveSymbol(address)
	i, _ := s.findGenerated(address)
	s.generated = slices.Insert(s.generated, i, &generatedSymbol{address, name})
}

// RemoveSymbol forgets the generated code that starts at address.
func (s *Space) RemoveSymbol(address uint64) {
	if i, found := s.findGenerated(address); found {
		s.generated = slices.Delete(s.generated, i, i+1)
	}
}

// Generated returns the generated function that holds address. Having no size,
// it reaches to the next one or to the nearest edge of a mapping.
func (s *Space) Generated(address uint64) (Function, bool) {
	i, found := s.findGenerated(address)
	if !found {
		i--
	}
	if i < 0 {
		return Function{}, false
	}
	f := Function{Name: s.generated[i].name, Start: s.generated[i].address}
	end := uint64(math.MaxUint64)
	if next := s.firstEndingAfter(f.Start); next < len(s.mappings) {
		end = s.mappings[next].Start
		if end <= f.Start {
			end = s.mappings[next].End
		}
	}
	return f, address < end
}
