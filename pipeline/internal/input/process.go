package input

import (
	"errors"
	"fmt"
	"math"
	"path"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// FirstSpace is the space of a program itself, and the one that a board's cores share.
const FirstSpace = 1

// Process writes the mappings and the blocks of one process of a Linux program.
type Process struct {
	*execution.Builder
	Program      string // its guest path
	Image        *symbols.Image
	Architecture *Architecture
	Programs     *Programs // nil for a program that another has executed
	Number       uint32    // of its space
	Space        symbols.Space
}

// NewProcess begins the stream of the library's program. The Programs must be closed.
func NewProcess(in *Input, sink execution.Sink, start execution.Start) (*Process, error) {
	p := &Process{Builder: execution.NewBuilder(sink), Number: FirstSpace}
	p.Program, p.Image = in.Library.Program()
	if p.Image == nil {
		return nil, errors.New("a QEMU log does not name its program; give that with --elf")
	}
	var err error
	p.Architecture, err = ArchitectureOf(p.Image)
	if err != nil {
		return nil, err
	}
	p.Programs, err = OpenPrograms(in.Library)
	if err != nil {
		return nil, err
	}
	// The other files that were named are libraries, which are loaded elsewhere.
	p.Programs.Only = p.Program
	start.Guest = execution.Process
	start.Set = p.Architecture.Set
	start.Unit = event.Instructions
	p.Write(&start)
	p.Note(execution.Note{Kind: execution.NewSpace, Space: FirstSpace})
	return p, nil
}

// Load maps the program, given where its code was put.
func (p *Process) Load(startCode, endCode uint64) error {
	var start, end uint64 = math.MaxUint64, 0
	for _, s := range p.Image.Segments {
		if s.Executable {
			start = min(start, s.Address)
			end = max(end, s.Address+s.Size)
		}
	}
	shift := startCode - start
	if endCode != end+shift || p.Image.Fixed && shift != 0 {
		return fmt.Errorf("the log is not of this build of %s, whose code has %d bytes and not %d",
			path.Base(p.Program), end-start, endCode-startCode)
	}
	if p.Programs != nil {
		p.Programs.Shift = shift
	}
	p.MapCode(p.Program, p.Image, shift)
	p.Note(execution.Note{Kind: execution.Program, Space: p.Number, Text: p.Program, Address: p.Image.Entry + shift})
	return nil
}

// MapCode maps the code of a file that was loaded some way from its own addresses.
func (p *Process) MapCode(file string, image *symbols.Image, shift uint64) {
	for _, s := range image.Segments {
		if s.Executable {
			at := s.Address + shift
			p.Map(symbols.Mapping{Start: at, End: at + s.Size, Offset: s.Offset, Path: file})
		}
	}
}

// Fork returns a child.
func (p *Process) Fork(number uint32) *Process {
	child := *p
	child.Number = number
	child.Space = *p.Space.Fork()
	p.Note(execution.Note{Kind: execution.NewSpace, Space: number, Value: uint64(p.Number)})
	return &child
}

// Map adds a mapping of code.
func (p *Process) Map(m symbols.Mapping) {
	p.Space.Map(m)
	p.Builder.Map(p.Number, m)
}

// Unmap takes away whatever code is at some addresses.
func (p *Process) Unmap(start, end uint64) {
	p.Space.Unmap(start, end)
	p.Write(&execution.Map{Space: p.Number, Start: start, End: end, Unmaps: true})
}

// SetOf returns the instruction set of a block. The size of its first instruction and their count are 0 if unknown.
func (p *Process) SetOf(address uint64, code []byte, firstSize, instructions int) isa.Set {
	if p.Architecture.Set != isa.ARM {
		return p.Architecture.Set
	}
	return p.Decoder.ARMOrThumb(address, code, firstSize, instructions)
}

// DefineCode defines a block, and notices another build of the program that happens to have the same size.
func (p *Process) DefineCode(set isa.Set, address uint64, code []byte) execution.Block {
	b := p.Decode(p.Number, set, address, code)
	// An emulator does not show the code of ARM's kernel helpers. They all return.
	if p.Architecture.Set == isa.ARM && address >= isa.HelperPage {
		b.Code = isa.Code{Block: isa.NewBlock(address, 0, isa.Return), Instructions: 1, Target: isa.NoAddress}
		b.Bytes = nil
	}
	if m := p.Space.Find(address); m != nil && m.Path == p.Program && p.Programs != nil {
		p.Programs.Compare(address, code)
	}
	p.Define(&b)
	return b
}
