package stack

import (
	"bytes"
	"iter"
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// Block is a located block. Its first fields are those that every step reads.
type Block struct {
	// A step is quiet, and cannot change the stack, if its block's function is the quietIn of the block before.
	function uint32 // 0 if the fast path must not take it
	quietIn  uint32 // its function, or noFunction if it may call or return
	method   event.MethodID
	code     event.CodeID
	Stack    isa.StackEffect

	isPlainCallee bool // every call to it opens a frame
	Binds         bool // as in [Place]
	Entry         bool // calls enter its function here
	Stub          bool // a frame that begins here only passes control on
	isa.Code
	// Next is where it goes on if its branch is not taken, or isa.NoAddress.
	Next uint64

	event.Location
	Import string
	Kernel bool
	IsCut  bool // it stands for a block that did not reach its end

	isWatched                  bool
	waits                      bool // it is a part of a scheduler's wait
	hasLooped                  bool // it is in a scheduler, and has branched back
	usesFPU, readsProcessStack bool // on Cortex-M
	named                      bool // method is set
	endsAtFault                bool // it is cut, and ends with the instruction that faulted
	set                        isa.Set
	bytes                      []byte
	cuts                       map[uint64]*Block // by the address of the fault
}

const noFunction = math.MaxUint32

// noBlock is pending on a thread that has no branch to follow.
var noBlock = &Block{
	quietIn: noFunction, Next: isa.NoAddress, Code: isa.Code{Target: isa.NoAddress},
	Location: event.Location{Function: new(event.Function)},
}

func (e *Engine) define(r *execution.Block) {
	space := e.spaceOf(r.Space)
	switch {
	case space == nil:
	case r.ID > execution.MaxBlocks:
		e.fail(execution.ErrTooManyBlocks)
	case r.ID == 0 || int(r.ID) < len(e.blocks) && e.blocks[r.ID] != noBlock:
		e.refuse("block %d is defined twice", r.ID)
	default:
		for len(e.blocks) <= int(r.ID) {
			e.blocks = append(e.blocks, noBlock)
		}
		e.blocks[r.ID] = e.locate(space, r)
	}
}

func (e *Engine) locate(space *Space, r *execution.Block) *Block {
	at := e.guest.Locate(space, r)
	b := &Block{
		function: at.ID, quietIn: noFunction, Stack: r.Stack, Code: r.Code, Next: isa.NoAddress, Location: at.Location,
		Binds: at.Binds, Import: at.Import, Entry: at.IsEntry(), Stub: at.Stub, Kernel: at.Kind == event.Kernel,
		set: r.Set, bytes: bytes.Clone(r.Bytes),
	}
	if at.Returns {
		b.Ending = isa.Return
		b.Target = isa.NoAddress
	}
	if b.Ending == isa.FallThrough || b.Ending == isa.Branch {
		b.quietIn = at.ID
	}
	if b.Ending == isa.FallThrough || b.Conditional {
		b.Next = b.End()
	}
	if b.Stack.Replaces {
		*event.At(&e.replacesSP, at.ID) = true
	}
	if e.traits.Evidence != ByReplacement {
		b.Stack.Replaces = false
	} else if b.Ending == isa.Call {
		e.afterCalls[b.Link()] = true
	}
	if e.traits.Evidence == ByReplacement {
		b.usesFPU = isa.UsesFPU(b.set, b.bytes)
		b.readsProcessStack = isa.ReadsProcessStack(b.set, b.bytes)
		e.hasSlept = e.hasSlept || isa.Sleeps(b.set, b.bytes)
		e.markWait(b)
	}
	if at.IsWatched || b.Stack.Replaces || b.readsProcessStack || e.handlers[b.Address] {
		b.watch()
	}
	if at.MovesStacks {
		space.image.evidence = ByWord
	}
	if e.table.WantsRuns && b.Instructions > 0 {
		b.code = e.names.Code(b.Location, r.Sizes())
		e.hasCode = e.hasCode || b.code != event.NoCode
	}
	return b
}

func (b *Block) watch() {
	b.isWatched = true
	b.function = 0
}

// addHandler watches the blocks at an address. A stream with one space need not name that.
func (e *Engine) addHandler(number uint32, address uint64) {
	if space := e.spaceOf(max(number, 1)); space != nil {
		space.image.handlers[address] = true
	}
	if e.handlers[address] {
		return
	}
	e.handlers[address] = true
	for _, b := range e.blocks {
		if b != noBlock && b.Address == address {
			b.watch()
		}
	}
}

// emptyAt returns a block with no instructions, for an address at which the running CPU has run none yet.
func (e *Engine) emptyAt(address uint64) *Block {
	code := isa.Code{Block: isa.NewBlock(address, 0, isa.FallThrough), Target: isa.NoAddress}
	return e.locate(e.cpu.space, &execution.Block{Code: code, Stack: isa.StackEffect{Known: true}})
}

// cutAt returns the part of a block up to the instruction that has faulted. If that is not known, the part has all the
// instructions, and only lacks the branch.
func (b *Block) cutAt(fault uint64) *Block {
	if !b.Holds(fault) {
		fault = isa.NoAddress
	}
	if b.cuts[fault] != nil {
		return b.cuts[fault]
	}
	size, instructions := int(b.End()-b.Address), b.Instructions
	if fault != isa.NoAddress {
		size, instructions = 0, 0
		for one := range b.sizes() {
			if b.Address+uint64(size) <= fault {
				size += one
				instructions++
			}
		}
	}
	part := b.part(size, instructions)
	part.IsCut = true
	part.Next = isa.NoAddress
	part.endsAtFault = fault != isa.NoAddress
	// The instruction that faulted may or may not have moved the stack pointer.
	part.Stack.Known = part.Stack.Known && part.Stack.Change == 0 && part.Stack.Lowest == 0
	if b.cuts == nil {
		b.cuts = map[uint64]*Block{}
	}
	b.cuts[fault] = part
	return part
}

// part returns a block's first instructions, with no branch.
func (b *Block) part(size, instructions int) *Block {
	part := *b
	part.Code = isa.Code{
		Block: isa.NewBlock(b.Address, size, isa.FallThrough), Instructions: instructions, Target: isa.NoAddress,
	}
	part.Next = part.End()
	part.quietIn = noFunction
	part.cuts = nil
	if size < len(b.bytes) {
		part.bytes = b.bytes[:size]
		part.Stack = isa.StackEffectOf(b.set, part.bytes)
		part.Stack.Replaces = part.Stack.Replaces && b.Stack.Replaces
	}
	return &part
}

// asJump returns a copy of a block that ends in a jump to anywhere.
func (b *Block) asJump() *Block {
	jump := *b
	jump.Ending = isa.Jump
	return &jump
}

func (b *Block) sizes() iter.Seq[int] {
	return (&execution.Block{Set: b.set, Code: b.Code, Bytes: b.bytes}).Sizes()
}

// instructionsFrom counts a block's instructions from an address on.
func (b *Block) instructionsFrom(address uint64) (count int) {
	at := b.Address
	for size := range b.sizes() {
		if at >= address {
			count++
		}
		at += uint64(size)
	}
	return count
}

// lastRun returns an address in the last instruction that ran, or isa.NoAddress if that is not known.
func (b *Block) lastRun() uint64 {
	if b.End() == b.Address || b.IsCut && !b.endsAtFault {
		return isa.NoAddress
	}
	return b.End() - 1
}

// isInOtherCopy reports whether two blocks are of one file, and were put at different distances from it.
func (b *Block) isInOtherCopy(other *Block) bool {
	return b.File == other.File && b.Address-b.Offset != other.Address-other.Offset
}
