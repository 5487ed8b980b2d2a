// Package isa reads a block of machine code, and says how long it is and how it ends.
// It has one file for each instruction set, and knows next to nothing of operating systems.
package isa

import (
	"encoding/binary"
	"iter"
)

// Set is an instruction set. All are little-endian.
type Set uint8

// The instruction sets.
const (
	ARM Set = iota
	Thumb
	AArch64
	RISCV64
	RISCV32
	X86     // x86-64
	CortexM // the Thumb of Arm's M profile
)

// NoAddress stands for an address that is not known. Address 0 is an ordinary one.
const NoAddress = ^uint64(0)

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

// Block is the little that following a block takes, as millions may be kept.
type Block struct {
	Address uint64
	link    int32 // of a call, its return address less Address
	size    uint16
	Ending  Ending
}

// NewBlock returns a block of a size in bytes.
func NewBlock(address uint64, size int, ending Ending) Block {
	return Block{Address: address, link: int32(size), size: uint16(size), Ending: ending}
}

// Holds reports whether one of the block's instructions is at an address.
func (b Block) Holds(address uint64) bool { return address >= b.Address && address < b.End() }

// ReturningTo returns the block with another address for its call to return to.
func (b Block) ReturningTo(link uint64) Block {
	b.link = int32(link - b.Address)
	return b
}

// End returns the address after the block's last instruction.
func (b Block) End() uint64 { return b.Address + uint64(b.size) }

// Link returns the address to which the block's call returns.
func (b Block) Link() uint64 { return b.Address + uint64(b.link) }

// Code is all that is known of a block.
type Code struct {
	Block
	Instructions int
	Target       uint64 // of a branch or call to a fixed address; else NoAddress
	// Conditional means that the closing branch or system call may also fall through to End. It misses a Thumb
	// instruction whose IT lies in an earlier block.
	Conditional bool
	// Traps means that it ends in a system call. Number is the call's if the block itself sets it, and else -1.
	Traps  bool
	Number int
}

// CanReach is false if the block's last instruction cannot lead to an address.
func (c *Code) CanReach(address uint64) bool {
	return address == c.End() || address == c.Target || c.Target == NoAddress && c.Ending != FallThrough
}

func (c *Code) goTo(ending Ending, from uint64, distance int64) {
	c.Ending = ending
	c.Target = from + uint64(distance)
}

func (c *Code) branchIf(conditional bool, from uint64, distance int64) {
	c.goTo(Branch, from, distance)
	c.Conditional = conditional
}

// leaves reports whether the block ends in a branch or a system call.
func (c *Code) leaves() bool { return c.Ending != FallThrough || c.Traps }

// Decoder decodes the blocks of one run. The zero Decoder is ready for use.
type Decoder struct {
	// Before BLX, an ARM call through a register was two instructions: one sets lr and the
	// next jumps. A page end or a fault can part them, so links remembers the return address
	// of each such jump from earlier blocks.
	links map[uint64]uint64
	// words is reused for the instructions of each block.
	words []uint32
	// bytes is the block being decoded, for a set whose instructions do not fit in a word.
	bytes []byte
	// modes says whether earlier blocks lead to ARM or Thumb code at an address. It is nil until ARMOrThumb is used.
	modes map[uint64]Set
}

// set is how one instruction set is read.
type set struct {
	// next returns the value and the size of the instruction that code begins with.
	next func(code []byte) (value uint32, size int)
	// describe fills in the ending of a block that has at least one instruction.
	describe func(d *Decoder, c *Code, instructions []uint32)
}

var sets = [...]set{
	ARM:     {nextWord, describeARM},
	Thumb:   {nextThumb, describeThumb},
	AArch64: {nextWord, describeAArch64},
	RISCV64: {nextRISCV, describeRISCV64},
	RISCV32: {nextRISCV, describeRISCV32},
	CortexM: {nextThumb, describeCortexM},
	X86:     {nextX86, describeX86},
}

// Decode describes the block whose bytes, as they lie in memory, begin at an address.
func (d *Decoder) Decode(in Set, address uint64, code []byte) Code {
	c := Code{Block: NewBlock(address, len(code), FallThrough), Target: NoAddress, Number: -1}
	d.words = d.words[:0]
	d.bytes = code
	for len(code) > 0 {
		value, size := sets[in].next(code)
		d.words = append(d.words, value)
		code = code[min(size, len(code)):]
	}
	c.Instructions = len(d.words)
	if c.Instructions > 0 {
		sets[in].describe(d, &c, d.words)
	}
	if d.modes != nil && c.Instructions > 0 && (in == ARM || in == Thumb) {
		d.rememberModes(in, &c, d.words[c.Instructions-1])
	}
	return c
}

// Sizes yields the size in bytes of each instruction. One that is cut short has the bytes that are left.
func Sizes(in Set, code []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := code; len(rest) > 0; {
			_, size := sets[in].next(rest)
			size = min(size, len(rest))
			if !yield(size) {
				return
			}
			rest = rest[size:]
		}
	}
}

// WholeInstructions drops one at the end that is cut short, as when QEMU has begun to read it at the end of a page.
func WholeInstructions(in Set, code []byte) []byte {
	for at := 0; at < len(code); {
		_, size := sets[in].next(code[at:])
		if at+size > len(code) && at > 0 {
			return code[:at]
		}
		at += size
	}
	return code
}

// values yields each instruction as a set's describe function takes it.
func values(in Set, code []byte) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for rest := code; len(rest) > 0; {
			value, size := sets[in].next(rest)
			if !yield(value) {
				return
			}
			rest = rest[min(size, len(rest)):]
		}
	}
}

// nextWord takes missing bytes as zeros.
func nextWord(code []byte) (uint32, int) {
	var word [4]byte
	copy(word[:], code)
	return binary.LittleEndian.Uint32(word[:]), len(word)
}

// signed extends the low bits of a word.
func signed(w uint32, bits int) int64 { return int64(int32(w<<(32-bits)) >> (32 - bits)) }
