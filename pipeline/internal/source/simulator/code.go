package simulator

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
)

// instruction is one that has run before.
type instruction struct {
	isa.Code
	id     callstack.BlockID
	value  uint32 // as its record has it
	set    isa.Set
	bytes  []byte // with the instructions that led straight up to it
	change int32  // of the stack pointer
	// stackOffset is where it uses memory, from the stack pointer, if usesStack.
	stackOffset int32
	usesStack   bool
	successor   *instruction // the last to have followed it
}

// code defines each instruction once, and checks it against the programs.
type code struct {
	board     *firmware.Board
	programs  []openProgram
	byAddress map[uint64]*instruction

	same, different int    // instructions, compared with the programs'
	differentIn     string // the first program that has one
}

type openProgram struct {
	naming.Program
	content naming.File
	modes   []modeMark
}

var errNeedsProgram = errors.New("the trace has no encodings, so its program is needed; give that with --elf")

func newCode(board *firmware.Board, library *naming.Library) (*code, error) {
	c := &code{board: board, byAddress: map[uint64]*instruction{}}
	for _, program := range library.Programs() {
		content, err := program.Open()
		if err != nil {
			c.close()
			return nil, err
		}
		opened := openProgram{Program: program, content: content}
		if board.Processor.Set == isa.ARM {
			opened.modes = readModeMarks(content)
		}
		c.programs = append(c.programs, opened)
	}
	return c, nil
}

func (c *code) close() {
	for _, p := range c.programs {
		_ = p.content.Close() // only read from
	}
}

// checkAddresses refuses a trace with no encodings, unless the programs have code at most of its addresses.
func (c *code) checkAddresses(records []Record) error {
	const enough = 4096
	var inside, outside int
	for _, record := range records[:min(len(records), enough)] {
		if record.Kind != Instruction || record.Size != 0 {
			continue
		}
		if stored, _ := c.stored(record.Address); len(stored) > 0 {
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
	stored, program := c.stored(record.Address)
	i := &instruction{value: record.Value, set: c.setOf(record, program, last)}
	own := encode(record, i.set)
	if record.Size == 0 {
		own = firstInstruction(i.set, stored)
	} else if len(stored) >= len(own) {
		c.compare(own, stored, program.File)
	}
	if last != nil && last.End() == record.Address && last.Ending == isa.FallThrough && last.set == i.set {
		i.bytes = lastInstructions(i.set, last.bytes, longestContext)
	}
	i.id, i.Code = c.board.DefineInstruction(i.set, record.Address, i.bytes, own)
	i.bytes = append(bytes.Clone(i.bytes), own...)
	i.change = isa.StackEffectOf(i.set, own).Change
	i.stackOffset, i.usesStack = isa.StackAccess(i.set, own)
	return i
}

// stored returns the bytes that a program has at an address, and that program.
func (c *code) stored(address uint64) ([]byte, openProgram) {
	for _, p := range c.programs {
		for _, section := range p.Image.Code {
			if offset := address - section.Address; offset < section.Size {
				found := make([]byte, min(4, section.Size-offset))
				size, _ := p.content.ReadAt(found, int64(section.Offset+offset)) // what was read is all there is
				return found[:size], p
			}
		}
	}
	return nil, openProgram{}
}

func (c *code) compare(ran, stored []byte, program string) {
	if bytes.HasPrefix(stored, ran) {
		c.same++
		return
	}
	if c.different == 0 {
		c.differentIn = program
	}
	c.different++
}

// mismatch returns a warning if the programs are not what ran, and else "".
func (c *code) mismatch() string {
	if c.different == 0 {
		return ""
	}
	return fmt.Sprintf("%d of the trace's %d instructions differ from those in %s, "+
		"so it seems to be another build, whose names are wrong", c.different, c.same+c.different, path.Base(c.differentIn))
}

func (c *code) setOf(record *Record, program openProgram, last *instruction) isa.Set {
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
	if set, isMarked := modeAt(program.modes, record.Address); isMarked {
		return set
	}
	if last != nil && last.End() == record.Address {
		return last.set
	}
	if record.Size == 0 || record.Value>>28 == 0xe && record.Value>>25&7 != 4 {
		return isa.ARM
	}
	return c.board.ARMOrThumb(record.Address, encode(record, isa.Thumb))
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
