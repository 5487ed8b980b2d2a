// Package simulator parses the traces of instruction-set simulators. Each format is a [Parser], which turns its text
// or bytes into [Record]s, and the rest of the package turns those into an execution stream. Each instruction is
// a block of its own, so each keeps its own time.
package simulator

import (
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// Record is one thing that a trace says of a core.
type Record struct {
	Address uint64
	Time    uint64 // of an instruction, in the unit of [Facts]
	// Value is an instruction's encoding, with the first halfword of 32-bit Thumb in the high bits.
	Value uint32
	Core  uint16 // less than MaxCores
	Kind  RecordKind
	Size  uint8 // of an instruction, in bytes; 0 if the trace has no encoding
	Set   Set
	Bank  Bank
}

// MaxCores is the limit on the cores of one trace.
const MaxCores = 1024

// RecordKind says what a record is, and so what its Address means.
type RecordKind uint8

// The kinds of record.
const (
	// Instruction has run at Address, or was skipped by its condition. Bank is the stack that it uses, if known.
	Instruction RecordKind = iota
	// StackPointer gives a Bank the value Address. It follows the instruction or exception that has written it.
	StackPointer
	// SelectStack makes Bank the stack of Cortex-M's thread mode.
	SelectStack
	// Access says that the last instruction has used memory at Address. It is for traces that log no registers.
	Access
	// Exception hints that the next instruction begins a handler. Address is the pc that was saved, or isa.NoAddress.
	Exception
	// Vector says that a handler begins at Address.
	Vector
	// Repeat says that the last instruction, a jump to itself, has run Address more times.
	Repeat
)

// Set is an instruction's set, as far as its record says.
type Set uint8

// The sets. RISC-V needs none.
const (
	AnySet Set = iota
	A32
	Thumb
	A64
)

// Bank is one of a core's stack pointers. A parser numbers those of other modes from FirstOtherBank up to MaxBanks.
type Bank uint8

// The banks.
const (
	AnyBank      Bank = iota // the core has only one, or the trace does not say
	MainStack                // Cortex-M's
	ProcessStack             // Cortex-M's
	FirstOtherBank
	MaxBanks = 32
)

// Facts is what a parser has found out about its trace. It is asked after the first few thousand records.
type Facts struct {
	Unit event.Unit // of the records' times; "" if they have none
	// Processor is the set of the processor that the trace shows, if KnowsProcessor. An ELF file overrules it.
	Processor      isa.Set
	KnowsProcessor bool
	// StackPointerAdvice names the simulator's option that gives stack pointers.
	StackPointerAdvice string
}

// Parser reads one trace.
type Parser interface {
	// Read appends the next records. It returns io.EOF after the last, and a [*BadRecord] for a record that does not
	// parse, after which it can go on. If the trace ends within a record, the error wraps [ErrCutOff].
	Read(records []Record) ([]Record, error)
	Facts() Facts
}

// Format is one simulator's traces.
type Format struct {
	Name      string
	IsBinary  bool
	Recognize func(head []byte) bool
	NewParser func(io.Reader) Parser
}
