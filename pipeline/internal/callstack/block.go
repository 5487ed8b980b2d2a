package callstack

import (
	"math"
	"slices"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// BlockID numbers blocks from 1, in the order in which they are defined.
type BlockID = uint32

// NoBlock is the pending block of a thread that has no branch to follow.
const NoBlock BlockID = 0

// MaxBlocks is the limit on the blocks of one machine. Guests and sources refuse a trace that has more.
const MaxBlocks = 1 << 22

// ErrTooManyBlocks is that refusal.
var ErrTooManyBlocks = diag.OverLimit("too many blocks", MaxBlocks, "", "trace a shorter run")

// block is laid out so that most steps take one comparison: a step is quiet, and
// cannot change the stack, if its block's function is the previous block's quietIn.
type block struct {
	function uint32 // 0 while Run must stop at it
	quietIn  uint32 // its function, or noFunction if it may call or return
	isa.Block
	site *Site
}

const noFunction = math.MaxUint32

// Site is an address at which code runs, and so at which a frame can begin.
type Site struct {
	event.Location
	Address uint64
	Kernel  bool
	Entry   bool // calls enter its function here
	Stub    bool // a frame that begins here only passes control on
	// Binds means that the block here jumps to a lazy-binding resolver, and Import is
	// the function that its closing branch or call asks for. A source may set them.
	Binds  bool
	Import string

	named         bool // method is set
	isPlainCallee bool // it is no kernel code, and every call to it opens a frame
	method        event.MethodID
	code          event.CodeID // of the block here
}

// NewSite returns the site of an address.
func NewSite(at event.Location, address uint64) *Site {
	return &Site{Location: at, Address: address, Kernel: at.Kind == event.Kernel, Entry: at.IsEntry(), Stub: at.Stub}
}

// Reserve makes room for a number of further blocks, which saves memory when there are millions.
func (m *Machine) Reserve(blocks int) { m.blocks = slices.Grow(m.blocks, blocks) }

// Define adds a block, which must be located before it runs.
func (m *Machine) Define(b isa.Block) BlockID {
	m.blocks = append(m.blocks, block{Block: b, quietIn: noFunction})
	return BlockID(len(m.blocks) - 1)
}

// Locate says which function a block is in, and returns its site.
func (m *Machine) Locate(id BlockID, at event.Location) *Site {
	b := &m.blocks[id]
	b.site = NewSite(at, b.Address)
	b.function = at.ID
	if b.Ending == isa.FallThrough || b.Ending == isa.Branch {
		b.quietIn = at.ID
	}
	return b.site
}

// Watch makes Run stop before a located block, so that the source can look at each of its runs.
func (m *Machine) Watch(id BlockID) { m.blocks[id].function = 0 }

// LastBlock returns the highest id that is defined.
func (m *Machine) LastBlock() BlockID { return BlockID(len(m.blocks) - 1) }

// Block returns a block's shape, and its site if it is located.
func (m *Machine) Block(id BlockID) (isa.Block, *Site) { return m.blocks[id].Block, m.blocks[id].site }
