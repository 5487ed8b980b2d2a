package firmware

import (
	"slices"

	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
)

const aarch64VectorBytes = 128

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

func (v *vectors) add(b *stack.Block) {
	if v.known[b.Address] {
		return
	}
	v.known[b.Address] = true
	if b.Name != "" && !b.Entry {
		v.tables[b.ID] = true
	}
	if onlyJumps(b) {
		v.jumps = append(v.jumps, b.Address)
	}
}

// isBeside reports whether a block lies in a table with a known vector.
func (v *vectors) isBeside(b *stack.Block) bool {
	const tableBytes = 256
	isNear := func(jump uint64) bool { return max(jump, b.Address)-min(jump, b.Address) < tableBytes }
	return v.tables[b.ID] && b.Address%aarch64VectorBytes == 0 || onlyJumps(b) && slices.ContainsFunc(v.jumps, isNear)
}

func onlyJumps(b *stack.Block) bool {
	return b.Instructions == 1 && b.Ending == isa.Branch && !b.Conditional && b.Target != isa.NoAddress
}
