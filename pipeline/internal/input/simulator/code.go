package simulator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
)

// instruction is one that has run before.
type instruction struct {
	isa.Code
	id     uint32
	value  uint32 // as its record has it
	set    isa.Set
	bytes  []byte // with the instructions that led straight up to it
	change int32  // of the stack pointer
	// stackOffset is where it uses memory, from the stack pointer, if usesStack.
	stackOffset   int32
	usesStack     bool
	readFrom      string       // the program that its bytes come from, if the trace has none
	successor     *instruction // the last to have followed it
	leavesHandler bool         // it is an indirect jump that has been seen to
}

// code defines each instruction once, and checks it against the programs.
type code struct {
	board     *input.Board
	modes     map[*input.Program][]modeMark
	byAddress map[uint64]*instruction
}

var errNeedsProgram = errors.New("the trace has no encodings, so its program is needed; give that with --elf")

func newCode(board *input.Board) *code {
	c := &code{board: board, modes: map[*input.Program][]modeMark{}, byAddress: map[uint64]*instruction{}}
	for i, program := range board.Programs.All {
		if board.Processor.Set == isa.ARM {
			c.modes[&board.Programs.All[i]] = readModeMarks(program.Content)
		}
	}
	return c
}

const longestInstruction = 4

// checkAddresses refuses a trace with no encodings, unless the programs have code at most of its addresses.
func (c *code) checkAddresses(records []Record) error {
	const enough = 4096
	var inside, outside int
	for _, record := range records[:min(len(records), enough)] {
		if record.Kind != Instruction || record.Size != 0 {
			continue
		}
		if stored, _ := c.board.Programs.At(record.Address, longestInstruction); len(stored) > 0 {
			inside++
		} else {
			outside++
		}
	}
	if outside > inside {
		return errors.New("most of its values are no addresses of code in the program; if it is in Renode's Opcode format, " +
			"which has none, trace again with PCAndOpcode; if not, the program is another build")
	}
	return nil
}

// of returns a record's instruction. last is the one before it on its core, or nil.
func (c *code) of(record *Record, last *instruction) *instruction {
	if last != nil && last.successor != nil && last.successor.matches(record) {
		return last.successor
	}
	found := c.byAddress[record.Address]
	if found == nil || !found.matches(record) {
		found = c.define(record, last)
		c.byAddress[record.Address] = found
	}
	if last != nil {
		last.successor = found
	}
	return found
}

func (i *instruction) matches(record *Record) bool {
	return i.Address == record.Address && i.value == record.Value
}

func (c *code) define(record *Record, last *instruction) *instruction {
	// Some branches are told only by what comes before them.
	const longestContext = 16
	stored, program := c.board.Programs.At(record.Address, longestInstruction)
	i := &instruction{value: record.Value, set: c.setOf(record, program, last)}
	own := encode(record, i.set)
	if record.Size == 0 && program != nil {
		own = firstInstruction(i.set, stored)
		i.readFrom = program.File
	} else if len(stored) >= len(own) {
		c.board.Programs.Compare(record.Address, own)
	}
	if last != nil && last.End() == record.Address && last.Ending == isa.FallThrough && last.set == i.set {
		i.bytes = lastInstructions(i.set, last.bytes, longestContext)
	}
	if program == nil {
		c.board.Place(record.Address-uint64(len(i.bytes)), slices.Concat(i.bytes, own))
	}
	block := c.decode(i.set, record.Address, i.bytes, own)
	c.board.Define(&block)
	i.id = block.ID
	i.Code = block.Code
	i.bytes = append(bytes.Clone(i.bytes), own...)
	i.change = isa.StackEffectOf(i.set, own).Change
	i.stackOffset, i.usesStack = isa.StackAccess(i.set, own)
	return i
}

// decode returns the block of one instruction. Those that led straight up to it help to tell how it ends.
func (c *code) decode(set isa.Set, address uint64, before, own []byte) execution.Block {
	b := c.board.Decode(input.FirstSpace, set, address, own)
	switch {
	case len(own) == 0:
		// Its encoding is not to be had, so it may lead anywhere.
		b.Ending = isa.Jump
		b.Stack = isa.StackEffect{}
	case len(before) > 0:
		both := c.board.Decode(input.FirstSpace, set, address-uint64(len(before)), slices.Concat(before, own))
		b.Ending = both.Ending
		b.Target = both.Target
		b.Conditional = both.Conditional
		isUnderCondition := isa.StackEffectOf(set, before).Known && !both.Stack.Known
		b.Stack.Known = b.Stack.Known && !isUnderCondition
	}
	return b
}

func (c *code) setOf(record *Record, program *input.Program, last *instruction) isa.Set {
	processor := c.board.Processor.Set
	switch {
	case processor != isa.ARM && processor != isa.AArch64:
		return processor
	case record.Set == A32:
		return isa.ARM
	case record.Set == Thumb:
		return isa.Thumb
	case record.Set == A64 || processor == isa.AArch64:
		return isa.AArch64
	case record.Size == 2 || record.Address%4 != 0:
		return isa.Thumb
	case record.Size == 4 && record.Value>>16 < 0xe800:
		return isa.ARM
	}
	if set, isMarked := modeAt(c.modes[program], record.Address); isMarked {
		return set
	}
	if last != nil && last.End() == record.Address {
		return last.set
	}
	if record.Size == 0 || record.Value>>28 == 0xe && record.Value>>25&7 != 4 {
		return isa.ARM
	}
	return c.board.Decoder.ARMOrThumb(record.Address, encode(record, isa.Thumb), 0, 0)
}

// encode returns an instruction as it lies in memory.
func encode(record *Record, set isa.Set) []byte {
	value := record.Value
	if record.Size == 4 && (set == isa.Thumb || set == isa.CortexM) {
		value = value<<16 | value>>16
	}
	return binary.LittleEndian.AppendUint32(nil, value)[:min(record.Size, 4)]
}

func firstInstruction(set isa.Set, code []byte) []byte {
	for size := range isa.Sizes(set, code) {
		return code[:size]
	}
	return nil
}

// lastInstructions returns as many as fit in a number of bytes.
func lastInstructions(set isa.Set, code []byte, limit int) []byte {
	for len(code) > limit {
		code = code[len(firstInstruction(set, code)):]
	}
	return code
}
