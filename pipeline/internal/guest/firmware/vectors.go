package firmware

import (
	"cmp"
	"encoding/binary"
	"slices"

	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// vectors is what is known of the addresses at which handlers begin.
type vectors struct {
	known map[uint64]bool
	// tables holds the functions in which a vector lies that is not their start.
	tables map[uint32]bool
	jumps  []uint64        // the vectors that only jump on
	exits  map[uint64]bool // the ends of the indirect jumps that have returned from an exception
}

func newVectors() vectors {
	return vectors{known: map[uint64]bool{}, tables: map[uint32]bool{}, exits: map[uint64]bool{}}
}

func (v *vectors) has(address uint64) bool { return v.known[address] }

func (v *vectors) add(b *block) {
	if v.known[b.address] {
		return
	}
	v.known[b.address] = true
	if b.site.Name != "" && !b.site.Entry {
		v.tables[b.site.ID] = true
	}
	if b.onlyJumps() {
		v.jumps = append(v.jumps, b.address)
	}
}

// isBeside reports whether a block lies in a table with a known vector.
func (v *vectors) isBeside(b *block) bool {
	const tableBytes, entryBytes = 256, 128
	isNear := func(jump uint64) bool { return absolute(jump-b.address) < tableBytes }
	return v.tables[b.site.ID] && b.address%entryBytes == 0 || b.onlyJumps() && slices.ContainsFunc(v.jumps, isNear)
}

func (b *block) onlyJumps() bool {
	return b.Instructions == 1 && b.Ending == isa.Branch && !b.Conditional && b.target != isa.NoAddress
}

// AddVector tells a board that a handler begins at an address.
func (b *Board) AddVector(address uint64) { b.vectors.known[address] = true }

// readVectorTable reads Cortex-M's table at the start of a program: the stack, the reset handler, and then the others.
func (b *Board) readVectorTable(program naming.Program) {
	const firstHandler, mostVectors = 2, 512
	stored := slices.DeleteFunc(slices.Clone(program.Image.Segments), func(s symbols.Segment) bool { return s.Size == 0 })
	file, err := program.Open()
	if err != nil || len(stored) == 0 {
		return
	}
	defer file.Close()
	start := slices.MinFunc(stored, func(x, y symbols.Segment) int { return cmp.Compare(x.Address, y.Address) }).Offset
	// A linker may put the file's own header in the first segment.
	if start == 0 && len(program.Image.Code) > 0 {
		start = program.Image.Code[0].Offset
	}
	table := make([]byte, 4*mostVectors)
	size, _ := file.ReadAt(table, int64(start)) // what was read is all there is
	for at := 4 * firstHandler; at+4 <= size; at += 4 {
		word := uint64(binary.LittleEndian.Uint32(table[at:]))
		if word == 0 {
			continue
		}
		if word%2 == 0 || b.space.Find(word-1) == nil || !b.names.Locate(&b.space, word-1).IsEntry() {
			return
		}
		b.AddVector(word - 1)
	}
}
