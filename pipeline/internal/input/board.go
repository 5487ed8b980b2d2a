package input

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// Board writes what the streams of all firmware begin and end with.
type Board struct {
	*execution.Builder
	Processor Processor
	Programs  *Programs

	library *symbolize.Library
	space   symbols.Space
	cores   uint32
	vectors map[uint64]bool
	resets  []uint64 // the addresses at which a core is known to start
	copies  copies
}

// NewBoard begins the stream of firmware that runs the library's programs. The Programs must be closed.
func NewBoard(in *Input, sink execution.Sink, processor Processor, start execution.Start) (*Board, error) {
	b, err := openBoard(in.Library, sink, processor)
	if err != nil {
		return nil, err
	}
	start.Guest = execution.Firmware
	start.Set = processor.Set
	start.Unit = cmp.Or(start.Unit, event.Instructions)
	b.Write(&start)
	b.Note(execution.Note{Kind: execution.NewSpace, Space: FirstSpace})
	b.load()
	return b, nil
}

// openBoard opens the library's programs, and writes nothing yet.
func openBoard(library *symbolize.Library, sink execution.Sink, processor Processor) (*Board, error) {
	programs, err := OpenPrograms(library)
	if err != nil {
		return nil, err
	}
	return &Board{
		Builder: execution.NewBuilder(sink), Processor: processor, Programs: programs, library: library,
		vectors: map[uint64]bool{},
	}, nil
}

// load maps each program where it runs, which for code that is copied to RAM is not where it is stored.
func (b *Board) load() {
	for _, program := range b.Programs.All {
		for _, s := range program.Image.Segments {
			s.Address += program.Shift
			if s.Size > 0 && (s.Executable || b.space.Find(s.Address) == nil) {
				m := symbols.Mapping{Start: s.Address, End: s.Address + s.Size, Offset: s.Offset, Path: program.File}
				b.space.Map(m)
				b.Map(FirstSpace, m)
			}
		}
		b.resets = append(b.resets, (program.Image.Entry+program.Shift)&^1)
		if b.Processor == CortexM {
			b.readVectorTable(program)
		}
	}
}

// readVectorTable reads Cortex-M's table at the start of a program: the stack, the reset handler, and then the others.
func (b *Board) readVectorTable(program Program) {
	const firstHandler, mostVectors = 2, 512
	stored := slices.DeleteFunc(slices.Clone(program.Image.Segments), func(s symbols.Segment) bool { return s.Size == 0 })
	if len(stored) == 0 {
		return
	}
	start := slices.MinFunc(stored, func(x, y symbols.Segment) int { return cmp.Compare(x.Address, y.Address) }).Offset
	// A linker may put the file's own header in the first segment.
	if start == 0 && len(program.Image.Code) > 0 {
		start = program.Image.Code[0].Offset
	}
	table := make([]byte, 4*mostVectors)
	size, _ := program.Content.ReadAt(table, int64(start)) // what was read is all there is
	b.resets = append(b.resets, uint64(binary.LittleEndian.Uint32(table[4:]))&^1)
	for at := 4 * firstHandler; at+4 <= size; at += 4 {
		word := uint64(binary.LittleEndian.Uint32(table[at:]))
		if word == 0 {
			continue
		}
		if word%2 == 0 || b.FunctionStart(word-1) != word-1 {
			return
		}
		b.AddVector(word - 1)
	}
}

// FunctionStart returns the address of the function that holds another, or isa.NoAddress if that is not known.
func (b *Board) FunctionStart(address uint64) uint64 {
	m := b.space.Find(address)
	if m == nil {
		return isa.NoAddress
	}
	f := b.library.FunctionAt(m.Path, m.FileOffset(address))
	if f.Name == "" && !f.Bounded {
		return isa.NoAddress
	}
	return address - (m.FileOffset(address) - f.Start)
}

// AddVector says that a handler begins at an address.
func (b *Board) AddVector(address uint64) {
	if !b.vectors[address] {
		b.vectors[address] = true
		b.Note(execution.Note{Kind: execution.Handler, Address: address})
	}
}

// IsVector reports whether that has been said of an address.
func (b *Board) IsVector(address uint64) bool { return b.vectors[address] }

// AddCore returns the number of a core that has run nothing yet.
func (b *Board) AddCore() uint32 {
	name := "reset"
	if len(b.Programs.All) > 0 {
		name = path.Base(b.Programs.All[0].File)
	}
	if b.cores > 0 {
		name = fmt.Sprintf("%s, core %d", name, b.cores)
	}
	b.cores++
	b.Note(execution.Note{Kind: execution.Begin, CPU: b.cores, Space: FirstSpace, Text: name})
	return b.cores
}

// NoteStart precedes a core's first step, and says so if that is where it begins after a reset.
func (b *Board) NoteStart(cpu uint32, address uint64) {
	const riscvROM = 0x1000 // of QEMU's boards and of Spike
	isRISCV := b.Processor == RISCV32 || b.Processor == RISCV64
	if slices.Contains(b.resets, address) || isRISCV && address == riscvROM && b.space.Find(address) == nil {
		b.Note(execution.Note{Kind: execution.Reset, CPU: cpu, Address: address})
	}
}

// Die says that a signal has ended the emulator.
func (b *Board) Die(signal string) {
	for core := range b.cores {
		b.Note(execution.Note{Kind: execution.Blame, CPU: core + 1})
	}
	b.Note(execution.Note{Kind: execution.Died, Space: FirstSpace, Text: signal})
}

// DefineCode defines a block, compares it with the programs, and returns its id.
func (b *Board) DefineCode(set isa.Set, address uint64, code []byte) uint32 {
	b.Place(address, code)
	block := b.Decode(FirstSpace, set, address, code)
	b.Define(&block)
	b.Programs.Compare(address, code)
	return block.ID
}
