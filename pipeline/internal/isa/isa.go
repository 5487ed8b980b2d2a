// Package isa classifies a block of machine code by how it ends. There is one
// file for each instruction set.
package isa

// Ending is what a block's last instruction does if its condition holds.
type Ending uint8

// The endings.
const (
	FallThrough Ending = iota // no branch, or a system call
	Branch                    // to a fixed address or through a table; never a return
	Jump                      // through a register other than the link; may be a return
	Call
	Return
	ExceptionReturn
	StackSwitch // a return that loads another stack: a context switch, or longjmp
)

// Block is the shape of a stretch of code.
type Block struct {
	Address uint64
	link    int32 // of a call, its return address less Address
	size    uint16
	Ending  Ending
}

// End returns the address after the block's last instruction.
func (b Block) End() uint64 { return b.Address + uint64(b.size) }

// Link returns the address to which the block's call returns.
func (b Block) Link() uint64 { return b.Address + uint64(b.link) }

func newBlock(address uint64, size int, ending Ending) Block {
	return Block{Address: address, link: int32(size), size: uint16(size), Ending: ending}
}
