package linux

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/symbols"
)

// This file places the code of processes and of modules.

// file is one that processes have run code of.
type file struct {
	start uint64 // its invented address
	space uint32
	// checked is how many of its blocks were compared with the file under the roots.
	checked int
}

// NewMemory says that a task has new memory: a copy of another, or empty if that is 0.
func (s *System) NewMemory(record, copied uint64) {
	s.memories[record] = new(symbols.Space)
	if parent := s.memories[copied]; parent != nil && copied != record {
		s.memories[record] = parent.Fork()
	}
}

// MapCode adds a mapping that can be executed.
func (s *System) MapCode(memory uint64, m symbols.Mapping) {
	if space := s.memories[memory]; space != nil {
		space.Map(m)
	}
}

// mappingOf returns nil for a block that is in no file of its process.
func (s *System) mappingOf(t Translation) *symbols.Mapping {
	if space := s.memories[t.Memory]; space != nil {
		if m := space.Find(t.Address); m != nil && m.Path != "" {
			return m
		}
	}
	return nil
}

func (s *System) placeInProcess(t Translation, m *symbols.Mapping) execution.Block {
	// An initrd and the root that follows it may have different files at one path.
	const enoughBlocks, otherBuild = 200, " (another build)"
	offset := m.FileOffset(t.Address)
	path := m.Path
	if f := s.files[path]; f == nil || f.checked < enoughBlocks || s.files[path+otherBuild] != nil {
		if s.in.Library.Contradicts(path, offset, t.Code) {
			path += otherBuild
		}
		if f != nil && path != m.Path {
			s.in.Table.Outcome.Qualify(ending.Guessed,
				"code that ran from "+m.Path+" is not all that of the file which was found, so its names may be wrong")
		}
	}
	f := s.fileAt(path, m.Program)
	f.checked++
	return s.Decode(f.space, s.kernel.set, f.start+offset%regionBytes, t.Code)
}

// fileAt gives a program a space of its own, as the first file of a space is no library.
func (s *System) fileAt(path string, isProgram bool) *file {
	if s.files[path] == nil {
		f := &file{space: input.FirstSpace}
		if isProgram {
			s.spaces++
			f.space = s.spaces
			s.Note(execution.Note{Kind: execution.NewSpace, Space: f.space})
		}
		f.start = s.invent(userRegions, f.space, path)
		s.files[path] = f
	}
	return s.files[path]
}

// module is one that the kernel has loaded. An offset in it is the low half of a real address.
type module struct {
	path      string
	start     uint64 // its invented address; 0 until it has run
	functions []*moduleFunction
	isSorted  bool
}

type moduleFunction struct {
	name          string
	address, size uint64
	hasRun        bool
}

// AddModule begins one, whose functions follow.
func (s *System) AddModule(name string) {
	s.modules = append(s.modules, &module{path: "[" + name + "]"})
}

// AddFunction adds one to the latest module.
func (s *System) AddFunction(name string, address, size uint64) {
	if len(s.modules) > 0 {
		m := s.modules[len(s.modules)-1]
		m.functions = append(m.functions, &moduleFunction{name: name, address: address, size: size})
		m.isSorted = false
	}
}

// placeInModule asks the latest first, as it may lie where another has been.
func (s *System) placeInModule(address uint64) (invented uint64, isFound bool) {
	for _, m := range slices.Backward(s.modules) {
		f := m.functionAt(address)
		if f == nil {
			continue
		}
		if m.start == 0 {
			m.start = s.invent(kernelRegions, input.FirstSpace, m.path)
		}
		offset := uint64(uint32(f.address))
		if !f.hasRun {
			f.hasRun = true
			s.Write(&execution.Function{
				File: m.path, From: offset, Function: symbols.Function{Name: f.name, Start: offset, Sized: true},
			})
		}
		return m.start + offset + address - f.address, true
	}
	return 0, false
}

func (m *module) functionAt(address uint64) *moduleFunction {
	byAddress := func(f *moduleFunction, address uint64) int { return cmp.Compare(f.address, address) }
	if !m.isSorted {
		// Of a function's names, its own comes before those such as init_module.
		slices.SortStableFunc(m.functions, func(a, b *moduleFunction) int { return byAddress(a, b.address) })
		m.functions = slices.CompactFunc(m.functions, func(a, b *moduleFunction) bool { return a.address == b.address })
		m.isSorted = true
	}
	after, _ := slices.BinarySearchFunc(m.functions, address+1, byAddress)
	if after == 0 || address-m.functions[after-1].address >= m.functions[after-1].size {
		return nil
	}
	return m.functions[after-1]
}
