// Package execution is the first waist: what a processor ran, as data. Whatever sees code run is parsed into these
// records, and knows nothing of stacks. The stream has a text form, and package stored has its form in a file.
//
// A stream keeps these promises, which the engine checks:
//   - It begins with one [Start], and nothing follows an [End].
//   - A block, a CPU, a space or a thread is introduced before the first record that names it. Each counts from 1.
//   - The times of one CPU never go back.
package execution

import (
	"iter"
	"slices"
	"time"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Record is one of the types in this package, by pointer.
type Record interface {
	// Fields shows a coder each field in turn. That order is the stored form, so a new field goes last.
	Fields(Coder)
}

// Sink takes a stream.
type Sink interface {
	// Write must not keep the record, nor any slice in it.
	Write(Record) error
}

// Limits on a stream, all far above real use.
const (
	MaxBlocks   = 1 << 22
	MaxCPUs     = 1 << 16
	MaxMappings = 1 << 15 // in one space, with its generated symbols
	MaxTime     = 1 << 62
)

// The refusals at those limits.
var (
	ErrTooManyBlocks   = diag.OverLimit("too many blocks", MaxBlocks, "", "trace a shorter run")
	ErrTooManyMappings = diag.OverLimit("too many mappings in one process", MaxMappings, "", "trace a shorter run")
)

// Guest is the kind of software that ran.
type Guest uint8

// The guests.
const (
	Process  Guest = iota // a Linux program and its children, without the kernel
	Firmware              // code with no operating system, or under a small one
	Android               // the Android emulator's whole system: 32-bit ARM Linux with Dalvik
	Linux                 // a whole system on AArch64 or x86-64
)

// Start says what the stream is of.
type Start struct {
	Guest Guest
	Set   isa.Set // of the processor; ARM may also run Thumb code
	Unit  event.Unit
	Date  time.Time // when recording began, if known
	// Time is that of the first step, and LeastEnd one that the stream is known to reach.
	Time, LeastEnd uint64
	// GuessesSignals means that the source says neither where handlers are, nor which thread took a signal.
	GuessesSignals bool
	// SingleSteps means that each block is one instruction, and that each CPU has a clock of its own.
	SingleSteps bool
	// Advice says how to get stack pointers from this source, in case they are missed.
	Advice string
}

// Block defines instructions that run in a row. It is located as its space is mapped now.
type Block struct {
	ID    uint32
	Space uint32
	Set   isa.Set
	isa.Code
	Stack isa.StackEffect
	Bytes []byte // may be missing
}

// Sizes yields the size of each instruction.
func (b *Block) Sizes() iter.Seq[int] {
	size := int(b.End() - b.Address)
	// The Android emulator runs each half of a long Thumb instruction on its own.
	if len(b.Bytes) > 0 && (b.Set != isa.Thumb || size != 2*b.Instructions) {
		return isa.Sizes(b.Set, b.Bytes)
	}
	return slices.Values(slices.Repeat([]int{size / max(b.Instructions, 1)}, b.Instructions))
}

// Map puts a part of a file, or nameless code, in the place of whatever a space had at some addresses.
type Map struct {
	Space              uint32
	Start, End, Offset uint64
	Path               string // in the guest
	Unmaps             bool   // it puts nothing there
}

// Mapping returns the range and its file.
func (m *Map) Mapping() symbols.Mapping {
	return symbols.Mapping{Start: m.Start, End: m.End, Offset: m.Offset, Path: m.Path}
}

// Steps are the blocks that a CPU runs next, in columns.
type Steps struct {
	CPU    uint32
	Blocks []uint32
	// SPs has the stack pointer as each block begins. It is nil if the source does not know that.
	SPs []uint64
	// Delays has the time from Start at which each begins. If it is nil, each instruction takes one tick.
	Delays []uint32
	Start  uint64
	// Repeats says how many more times the steps run, each lap a Period after the one before. It needs Delays.
	Repeats, Period uint64
	// IsOpen means that the last block has only begun. It has run to its end unless the CPU's next record is a [Cut].
	IsOpen bool
}

// Cut says that a CPU's last block did not reach its end.
type Cut struct {
	CPU uint32
	// At is the instruction that has faulted, or isa.NoAddress if that is not known.
	At uint64
	// NothingRan means that the CPU came to the block, and was stopped before its first instruction.
	NothingRan bool
}

// Trap says that a CPU's next block is the first of a handler.
type Trap struct {
	CPU uint32
	// Resume is where the interrupted code would have gone on, or isa.NoAddress.
	Resume uint64
	// IsUnsure means that the source only gives Resume, in case the next block proves to begin a handler.
	IsUnsure bool
}

// End says how the run ended, as far as its source knows.
type End struct {
	Facts    ending.Facts
	Warnings []string
}
