// Package firmware is what code that runs with no operating system, or under a small one, means by an interrupt
// and a task switch. A source defines blocks on a [Board] and runs them on its [Core]s. It need not say where
// interrupts begin or end: that is told from where each block can lead. Tasks are told apart by stack pointer.
package firmware

import (
	"path"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

var (
	byInterrupt       = event.NewRule("the last block cannot lead here: an interrupt")
	byInterruptReturn = event.NewRule("return from an interrupt")
	byNewProgram      = event.NewRule("a boot loader gives up its stack and starts a program")
	byTaskSwitch      = event.NewRule("an interrupt returns to another task")
)

// Board is a machine whose cores share one address space.
type Board struct {
	*callstack.Machine
	Processor Processor
	// StackPointerAdvice says how to get a trace with stack pointers, for the warning that tasks are guessed.
	StackPointerAdvice string
	// Foretell, if a source sets it, says where the code that is being interrupted will go on.
	// Branches are then completed before a handler begins.
	Foretell func() (address uint64, known bool)

	table      *event.Table
	names      *naming.Namer
	space      symbols.Space
	title      string // of the thread that runs from reset
	decoder    isa.Decoder
	blocks     []block // by id
	tasks      *callstack.Fibers
	cores      []*Core
	vectors    vectors
	afterCalls map[uint64]bool              // the addresses that calls return to
	places     map[uint64]callstack.BlockID // the blocks with no instructions
	stacks     []stackUse                   // by thread
	rtos       *FreeRTOS
	// guessesTasks means that tasks have been switched with no stack pointer to tell them by.
	guessesTasks bool
	// unsettledAt keeps a core's unsettled for the code that a barrier has interrupted.
	unsettledAt map[barrierPlace]bool

	ownInstructions, otherInstructions int // that were defined inside and outside the programs
}

type barrierPlace struct {
	thread event.ThreadID
	depth  int
}

// block is what a core needs to know of a block, beyond what the machine does.
type block struct {
	address      uint64
	target, next uint64 // where it can lead for certain; isa.NoAddress if nowhere
	stack        isa.StackEffect
	returns      bool
	isReturnSite bool // a return has been seen to come here
	needsLook    bool // it replaces the stack pointer or sets a page table
	*blockFacts
}

// blockFacts is the part of a block that few steps look at.
type blockFacts struct {
	isa.Code
	set           isa.Set
	bytes         []byte
	site          *callstack.Site
	setsPageTable bool
	isCut         bool              // it did not reach its last instruction
	whenCut       callstack.BlockID // its twin for that case, once there is one
}

// NewBoard returns a board that runs the library's programs, of which there may be none.
func NewBoard(table *event.Table, library *naming.Library, processor Processor, sink event.Sink) *Board {
	b := &Board{Processor: processor, table: table, names: naming.NewNamer(library, table), title: "reset"}
	b.Machine = callstack.New(table, b.names, nil, sink)
	b.blocks = []block{{target: isa.NoAddress, next: isa.NoAddress, blockFacts: &blockFacts{}}}
	b.vectors = newVectors()
	b.afterCalls = map[uint64]bool{}
	b.unsettledAt = map[barrierPlace]bool{}
	b.places = map[uint64]callstack.BlockID{}
	b.tasks = b.NewFibers(func() event.Thread { return event.Thread{PID: int64(len(b.Threads()) + 1), Process: 1} })
	b.tasks.Labelled = true
	table.Timing = event.Timing{Unit: event.Instructions}
	for _, program := range library.Programs() {
		if b.space.Len() == 0 {
			b.title = path.Base(program.File)
		}
		b.load(program)
	}
	return b
}

// load maps a program where it runs, which for code that is copied to RAM is not where it is stored.
func (b *Board) load(program naming.Program) {
	for _, s := range program.Image.Segments {
		if s.Size > 0 && (s.Executable || b.space.Find(s.Address) == nil) {
			b.space.Map(symbols.Mapping{Start: s.Address, End: s.Address + s.Size, Offset: s.Offset, Path: program.File})
		}
	}
	if b.Processor.StacksRegisters {
		b.readVectorTable(program)
	}
}

// Define decodes and locates a block.
func (b *Board) Define(set isa.Set, address uint64, code []byte) callstack.BlockID {
	facts := &blockFacts{
		Code: b.decoder.Decode(set, address, code), set: set, bytes: append([]byte(nil), code...),
		setsPageTable: isa.SetsPageTable(set, code),
	}
	if b.space.Find(address) != nil {
		b.ownInstructions += facts.Instructions
	} else {
		b.otherInstructions += facts.Instructions
	}
	return b.add(facts, isa.StackEffectOf(set, code))
}

func (b *Board) add(facts *blockFacts, stack isa.StackEffect) callstack.BlockID {
	if b.LastBlock() >= callstack.MaxBlocks {
		b.Fail(callstack.ErrTooManyBlocks)
	}
	id := b.Machine.Define(facts.Block)
	facts.site = b.Locate(id, b.locate(facts.Address))
	b.Describe(id, isa.Sizes(facts.set, facts.bytes))
	added := block{
		address: facts.Address, target: facts.Target, next: isa.NoAddress, stack: stack, blockFacts: facts,
		returns: facts.Ending == isa.Return, needsLook: stack.Replaces || facts.setsPageTable,
	}
	if !facts.isCut && (facts.Ending == isa.FallThrough || facts.Conditional) {
		added.next = facts.End()
	}
	if facts.Ending == isa.Call {
		b.afterCalls[facts.Link()] = true
	}
	b.blocks = append(b.blocks, added)
	return id
}

// locate finds code. With no program it goes by address, so that one can name it later.
func (b *Board) locate(address uint64) event.Location {
	if b.space.Len() == 0 {
		return b.names.LocateAs(event.Native, naming.AddressedFile, symbols.Function{}, address)
	}
	return b.names.Locate(&b.space, address)
}

// Instructions returns how many a block has.
func (b *Board) Instructions(id callstack.BlockID) int { return b.blocks[id].Instructions }

// cutTwin returns a block like another, that stops somewhere before its closing branch.
func (b *Board) cutTwin(id callstack.BlockID) callstack.BlockID {
	whole := b.blocks[id]
	if whole.whenCut == callstack.NoBlock {
		facts := *whole.blockFacts
		facts.Block = isa.NewBlock(facts.Address, len(facts.bytes), isa.FallThrough)
		facts.Target = isa.NoAddress
		facts.isCut = true
		stack := whole.stack
		stack.Known = stack.Known && stack.Change == 0 && stack.Lowest == 0
		whole.whenCut = b.add(&facts, stack)
	}
	return whole.whenCut
}

// holds reports whether one of a block's instructions is at an address.
func (b *block) holds(address uint64) bool { return address >= b.address && address < b.End() }

// instructionsFrom counts a block's instructions from an address on.
func (b *block) instructionsFrom(address uint64) (count uint32) {
	at := b.address
	for size := range isa.Sizes(b.set, b.bytes) {
		if at >= address {
			count++
		}
		at += uint64(size)
	}
	return count
}

// ARMOrThumb returns the instruction set of a block of a processor that has both.
func (b *Board) ARMOrThumb(address uint64, code []byte) isa.Set {
	return b.decoder.ARMOrThumb(address, code, 0, 0)
}

// MarkDeath marks the trace as partial, with the signal that ended the emulator and the stack of each core.
func (b *Board) MarkDeath(signal string) {
	var stacks []string
	for _, c := range b.cores {
		if stack := c.current.Backtrace(); stack != "" {
			stacks = append(stacks, stack)
		}
	}
	cause := "QEMU died of " + signal
	if signal == "SIGABRT" && b.Processor.StacksRegisters {
		cause = "the processor locked up, which QEMU ends with SIGABRT,"
	}
	b.table.MarkPartial(cause + " in " + strings.Join(stacks, "; and on another core in "))
}

// Finish closes all open calls, and then the sink.
func (b *Board) Finish() error {
	if b.space.Len() > 0 && b.ownInstructions < b.otherInstructions {
		b.table.Warn("most of the code that ran is in none of the ELF files, so it is named by address; " +
			"give each program with --elf")
	}
	for id, use := range b.stacks {
		if use.most.Bytes > 0 {
			b.table.SetStackUse(event.ThreadID(id), use.most)
		}
	}
	b.names.WarnOfGaps()
	return b.Machine.Finish()
}
