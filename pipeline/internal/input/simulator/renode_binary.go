package simulator

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
)

const signature = "ReTrace"

// The kinds of extra that follow an instruction.
const (
	noMoreExtras = iota
	memoryExtra
	vectorExtra
	atomicExtra
	registersExtra
)

type renodeBinaryParser struct {
	in        *bufio.Reader
	offset    int64
	err       error // the first; after it, all that is read is zero
	facts     Facts
	registers registers

	pcSize       int // 0 until the header is read
	hasEncodings bool
	hasBlocks    bool
	sets         []Set // by a block's number for it
	set          Set
	leftInBlock  uint64
}

func newRenodeBinaryParser(in io.Reader) Parser {
	facts := Facts{StackPointerAdvice: stackPointerAdvice}
	return &renodeBinaryParser{in: bufio.NewReaderSize(in, 1<<16), facts: facts}
}

func (p *renodeBinaryParser) Facts() Facts { return p.facts }

func (p *renodeBinaryParser) Read(records []Record) ([]Record, error) {
	const instructionsAtOnce = 1024
	if p.offset == 0 {
		p.header()
	}
	for i := 0; i < instructionsAtOnce && p.err == nil; i++ {
		if _, err := p.in.Peek(1); err != nil && p.leftInBlock == 0 {
			return records, err
		}
		known := len(records)
		records = p.entry(records)
		if p.err != nil {
			records = records[:known]
		}
	}
	return records, p.err
}

var zeros [1 << 8]byte

// take returns the next bytes, which are valid until the next call. It takes no more than a byte can count.
func (p *renodeBinaryParser) take(size int) []byte {
	if p.err != nil {
		return zeros[:size]
	}
	data, err := p.in.Peek(size)
	if err != nil {
		p.err = err
		if err == io.EOF {
			p.err = fmt.Errorf("byte %d: %w", p.offset, ErrCutOff)
		}
		return zeros[:size]
	}
	_, _ = p.in.Discard(size) // they are in the buffer
	p.offset += int64(size)
	return data
}

func (p *renodeBinaryParser) byte() int { return int(p.take(1)[0]) }

// number takes a little-endian one, and returns its low 8 bytes.
func (p *renodeBinaryParser) number(size int) uint64 {
	var padded [8]byte
	copy(padded[:], p.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (p *renodeBinaryParser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// corrupt ends the trace, as nothing marks where the next record begins.
func (p *renodeBinaryParser) corrupt(what string, value int) {
	p.fail(diag.Damaged(fmt.Errorf("byte %d: %s cannot be %d", p.offset-1, what, value)))
}

func (p *renodeBinaryParser) header() {
	p.take(len(signature))
	version := p.byte()
	if version != 4 && version != 5 {
		p.fail(fmt.Errorf("it is version %d of Renode's binary trace, and only 4 and 5 can be read; "+
			"trace as text, or with Renode 1.16", version))
	}
	p.pcSize = p.byte()
	switch p.pcSize {
	case 4, 8:
	case 0:
		p.fail(errors.New("it is in Renode's format Opcode, which has no addresses; trace with PCAndOpcode"))
	default:
		p.corrupt("the size of a pc", p.pcSize)
	}
	p.hasEncodings = p.flag("the flag for encodings")
	switch {
	case !p.hasEncodings:
	case version == 4:
		p.hasBlocks = p.flag("the flag for several sets")
		p.set = p.namedSet()
		// On A64 the second bit stands for AArch32.
		p.sets = []Set{p.set, Thumb, A32, Thumb}
	default:
		for range p.byte() {
			p.sets = append(p.sets, p.namedSet())
			p.set = p.sets[0]
		}
		p.hasBlocks = len(p.sets) > 1
	}
}

func (p *renodeBinaryParser) flag(what string) bool {
	value := p.byte()
	if value > 1 {
		p.corrupt(what, value)
	}
	return value == 1
}

// namedSet reads "TRIPLE MODEL". The processor is that of the widest set.
func (p *renodeBinaryParser) namedSet() Set {
	name := string(p.take(p.byte()))
	processor, set := isa.ARM, AnySet
	switch {
	case strings.HasPrefix(name, "riscv32"):
		processor = isa.RISCV32
	case strings.HasPrefix(name, "riscv64"):
		processor = isa.RISCV64
	case strings.HasPrefix(name, "arm64"), strings.HasPrefix(name, "aarch64"):
		processor, set = isa.AArch64, A64
	case strings.Contains(name, "cortex-m"):
		processor, set = isa.CortexM, Thumb
	case strings.HasPrefix(name, "thumb"):
		set = Thumb
	case strings.HasPrefix(name, "arm"):
		set = A32
	default:
		p.fail(fmt.Errorf("it is a trace of %q; only those of Arm and RISC-V can be read", name))
	}
	if !p.facts.KnowsProcessor || processor == isa.AArch64 {
		p.facts.Processor = processor
		p.facts.KnowsProcessor = true
	}
	return set
}

// entry reads the heading of a block, or an instruction.
func (p *renodeBinaryParser) entry(records []Record) []Record {
	if p.hasBlocks && p.leftInBlock == 0 {
		number := p.byte()
		if number >= len(p.sets) {
			p.corrupt("the number of a set", number)
			return records
		}
		p.set = p.sets[number]
		p.leftInBlock = p.number(8)
		return records
	}
	if p.hasBlocks {
		p.leftInBlock--
	}
	record := Record{Address: p.number(p.pcSize), Set: p.set}
	if p.hasEncodings {
		size := p.byte()
		if size != 2 && size != 4 {
			p.corrupt("the size of an instruction", size)
			return records
		}
		record.Size = uint8(size)
		record.Value = uint32(p.number(size))
	}
	return p.extras(append(records, record))
}

// dump reads a count of registers, each a name and a value with their sizes.
func (p *renodeBinaryParser) dump() dump {
	var d dump
	var buffer [1 << 8]byte
	for range p.byte() {
		name := append(buffer[:0], p.take(p.byte())...)
		d.set(name, p.number(p.byte()))
	}
	return d
}

func (p *renodeBinaryParser) extras(records []Record) []Record {
	// The first accesses tell as much of the stack as all would, and a record's memory stays bounded.
	const mostRecords, lastDataAccess = 64, 3
	for limit := len(records) + mostRecords; ; {
		switch kind := p.byte(); kind {
		case noMoreExtras:
			return records
		case memoryExtra:
			data := p.take(1 + 3*8)
			if data[0] <= lastDataAccess && len(records) < limit && !p.registers.givesStack() {
				address := binary.LittleEndian.Uint64(data[1:])
				records = append(records, Record{Kind: Access, Address: address})
			}
		case vectorExtra:
			p.take(2 * 8)
		case atomicExtra:
			width := int(p.take(3)[1]) // as a power of two
			if width < 2 || width > 4 {
				p.corrupt("the width of an atomic operation", width)
				return records
			}
			p.take(4 << width)
		case registersExtra:
			isBefore := p.byte() == 1
			d := p.dump()
			if len(records) < limit {
				records = p.registers.add(d, isBefore, records)
			}
		default:
			p.corrupt("the kind of an extra", kind)
		}
	}
}
