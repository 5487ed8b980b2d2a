package linux

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"path"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// MaxMappings is the limit on one process's mappings and generated symbols together.
const MaxMappings = 1 << 15

// ErrTooManyMappings is the refusal at that limit.
var ErrTooManyMappings = diag.OverLimit("too many mappings in one process", MaxMappings, "", "trace a shorter run")

// Process is one program in user mode, or a child of it. They all share one machine.
type Process struct {
	*family
	Space symbols.Space

	pid    int64
	fibers *callstack.Fibers
}

// family is what a program shares with its children.
type family struct {
	*callstack.Machine
	Names        *naming.Namer
	Program      string // its guest path
	Image        *symbols.Image
	Architecture *Architecture

	table   *event.Table
	file    naming.File // of the program
	shift   uint64      // of the program from its own addresses
	decoder isa.Decoder
	mapped  func(process int64, m symbols.Mapping)

	lastPID    int64
	details    []detail          // by block, if there are CPUs
	handlers   map[uint64]bool   // of signals, by address
	vdsoNames  map[uint64]string // by the address of a block, if the source tells them one by one
	vdsoStarts map[string]uint64
}

func (f *family) nextPID() int64 {
	f.lastPID++
	return f.lastPID
}

// NewProcess returns a process of the library's program, which must be closed. If mapped
// is not nil, it is told of each file that the process maps.
func NewProcess(
	table *event.Table, library *naming.Library, mapped func(int64, symbols.Mapping), sink event.Sink,
) (*Process, error) {
	p := &Process{family: &family{
		Names: naming.NewNamer(library, table), table: table, mapped: mapped,
		details: []detail{{target: isa.NoAddress}}, handlers: map[uint64]bool{},
		vdsoNames: map[uint64]string{}, vdsoStarts: map[string]uint64{},
	}}
	p.pid = p.nextPID()
	p.Machine = callstack.New(table, p.Names, new(rules), sink)
	p.Asked = p.Names.Ask
	p.fibers = p.newFibers()
	p.Program, p.Image = library.Program()
	if p.Image == nil {
		return nil, errors.New("a QEMU log does not name its program; give that with --elf")
	}
	var err error
	p.Architecture, err = ArchitectureOf(p.Image)
	if err != nil {
		return nil, err
	}
	if p.Architecture.Set == isa.X86 {
		p.CallPushes = 8
	}
	p.file, err = library.OpenProgram()
	table.Timing = event.Timing{Unit: event.Instructions}
	return p, err
}

// Fork returns a child, which has no thread yet.
func (p *Process) Fork() *Process {
	child := &Process{family: p.family, Space: *p.Space.Fork(), pid: p.nextPID()}
	child.fibers = child.newFibers()
	child.fibers.Labelled = p.fibers.Labelled
	return child
}

// Close releases the program's file.
func (p *Process) Close() { _ = p.file.Close() }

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
	p.shift = shift
	p.MapCode(p.Program, p.Image, shift)
	if p.Names.Locate(&p.Space, p.Image.Entry+shift).Name == "" {
		p.table.Warn(path.Base(p.Program) +
			" is stripped, so its code is named by offset; give a build with symbols as --elf")
	}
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

// Map adds a mapping of code.
func (p *Process) Map(m symbols.Mapping) {
	p.Space.Map(m)
	if p.Space.Len() > MaxMappings {
		p.Fail(ErrTooManyMappings)
	}
	if p.mapped != nil && m.Path != "" {
		p.mapped(p.pid, m)
	}
}

// Block is a located block of a process.
type Block struct {
	isa.Code
	ID         callstack.BlockID
	Site       *callstack.Site
	SystemCall SystemCall
}

// SetOf returns the instruction set of a block. The size of its first instruction and their count are 0 if unknown.
func (p *Process) SetOf(address uint64, code []byte, firstSize, instructions int) isa.Set {
	if p.Architecture.Set != isa.ARM {
		return p.Architecture.Set
	}
	return p.decoder.ARMOrThumb(address, code, firstSize, instructions)
}

// Define decodes and locates a block.
func (p *Process) Define(set isa.Set, address uint64, code []byte) Block {
	if p.LastBlock() >= callstack.MaxBlocks {
		p.Fail(callstack.ErrTooManyBlocks)
	}
	b := Block{Code: p.decoder.Decode(set, address, code)}
	// An emulator does not show the code of ARM's kernel helpers. They all return.
	if p.Image.Machine == elf.EM_ARM && address >= helperPage {
		b.Code = isa.Code{Block: isa.NewBlock(address, 0, isa.Return), Instructions: 1, Target: isa.NoAddress}
	}
	b.SystemCall = p.Architecture.systemCallOf(&b.Code)
	at := p.locate(address)
	if at.File == p.Program {
		p.compareCode(at.Offset, code)
	}
	if b.SystemCall == SignalReturn && (at.Name == "" || at.File == vdsoFile) {
		at = p.Names.LocateAs(event.Native, vectorFile, symbols.Function{Name: trampolineName, Start: address}, address)
	}
	b.ID = p.Machine.Define(b.Block)
	b.Site = p.Locate(b.ID, at)
	p.Describe(b.ID, isa.Sizes(set, code))
	p.link(set, &b)
	return b
}

// compareCode notices another build of the program that happens to have the same size.
func (p *Process) compareCode(offset uint64, ran []byte) {
	stored := make([]byte, len(ran))
	_, err := p.file.ReadAt(stored, int64(offset))
	if err == nil && len(p.Image.Code) > 0 && !bytes.Equal(stored, ran) {
		p.table.Warn(fmt.Sprintf("the instructions that ran differ from those in %s, "+
			"so its names may be those of another build", path.Base(p.Program)))
	}
}

// EnterHandler begins a signal handler on the running thread, and returns the depth of the code that it interrupts.
func (p *Process) EnterHandler(handler *Block) (depth int) {
	t := p.Running()
	depth = t.Depth()
	t.Interrupt(isa.NoAddress, handler.Site, callstack.Handler, bySignal)
	t.Pending = handler.ID
	return depth
}

// LeaveHandler runs the trampoline that ends the handler that began at a depth.
func (p *Process) LeaveHandler(depth int, trampoline *Block) {
	t := p.Running()
	t.PopTo(depth+1, bySignalReturn)
	t.Push(trampoline.Site, callstack.Trampoline, bySignalReturn)
	p.Now += uint64(trampoline.Instructions)
	t.PopTo(depth, bySignalReturn)
}
