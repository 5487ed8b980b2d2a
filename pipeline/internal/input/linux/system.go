package linux

import (
	"hash/maphash"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

// This file decides whose code a block is. An emulator may run one translation at several addresses, so the stream
// has no real ones: the kernel is where it was linked, and each file and module has one invented place for all processes.

// System writes the stream of one boot.
type System struct {
	*execution.Builder
	kernel *Kernel
	in     *input.Input

	// imageAt is where the emulator has the image's first byte, or 0 until that is known.
	imageAt uint64
	// slides has the distances from its own addresses at which the kernel has been seen to run.
	slides   map[uint64]bool
	memories map[uint64]*symbols.Space // by the address of the kernel's record
	files    map[string]*file
	modules  []*module
	regions  uint64 // that have been invented
	spaces   uint32

	boot, generated uint64 // the invented places of code that has no file

	seed   maphash.Seed
	ids    map[uint64]uint32 // of blocks, by a hash of their address and code
	blocks []isa.Block       // by id, less 1
	tasks
}

// Translation is a block as it first runs.
type Translation struct {
	Address uint64
	// Host is where the emulator has its first byte.
	Host         uint64
	Memory       uint64 // the address of the record of the task's memory; 0 if it has none
	Instructions int
	Code         []byte
}

// The halves of the invented addresses.
const (
	userRegions   = 1 << 60
	kernelRegions = 1 << 63
	regionBytes   = 1 << 36
)

// NewSystem begins a stream.
func NewSystem(in *input.Input, sink execution.Sink, kernel *Kernel) *System {
	s := &System{
		Builder: execution.NewBuilder(sink), kernel: kernel, in: in, spaces: input.FirstSpace, seed: maphash.MakeSeed(),
		slides: map[uint64]bool{}, memories: map[uint64]*symbols.Space{}, files: map[string]*file{},
		ids: map[uint64]uint32{}, tasks: tasks{byRecord: map[uint64]*task{}},
	}
	s.Write(&execution.Start{Guest: execution.Linux, Set: kernel.set, Unit: event.Instructions})
	s.Note(execution.Note{Kind: execution.NewSpace, Space: input.FirstSpace})
	s.boot = s.invent(kernelRegions, input.FirstSpace, "[boot]")
	s.Write(&execution.Function{File: "[boot]", Function: symbols.Function{Name: "(before the kernel)", Sized: true}})
	s.generated = s.invent(kernelRegions, input.FirstSpace, "[kernel's generated code]")
	if vdso := kernel.vdso(); vdso != nil {
		in.Library.AddImage(symbolize.VDSOFile, vdso)
	}
	return s
}

// invent maps a file at addresses that nothing has yet, and returns the first.
func (s *System) invent(half uint64, space uint32, path string) uint64 {
	s.regions++
	start := half + s.regions*regionBytes
	s.Map(space, symbols.Mapping{Start: start, End: start + regionBytes, Path: path})
	return start
}

// Seek looks for the image by a block that runs at a kernel's address. It returns where that is, or 0.
func (s *System) Seek(t Translation) uint64 {
	if offset, isFound := s.kernel.Find(t.Address, t.Code); isFound {
		s.imageAt = t.Host - offset
	}
	return s.imageAt
}

// HasBooted reports whether the kernel has been seen to run.
func (s *System) HasBooted() bool { return s.imageAt != 0 }

// Bind returns the id of a translation's block, which it defines unless another translation has had the same.
func (s *System) Bind(t Translation) uint32 {
	t.Code = isa.WholeInstructions(s.kernel.set, t.Code)
	block := s.place(t)
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	maphash.WriteComparable(&hash, block.Block)
	_, _ = hash.Write(block.Bytes) // it cannot fail
	if id, isKnown := s.ids[hash.Sum64()]; isKnown {
		return id
	}
	s.Define(&block)
	s.ids[hash.Sum64()] = block.ID
	s.blocks = append(s.blocks, block.Block)
	return block.ID
}

func (s *System) place(t Translation) execution.Block {
	isHigh := t.Address >= kernelRegions
	if m := s.mappingOf(t); m != nil {
		return s.placeInProcess(t, m)
	}
	if address, isInModule := s.placeInModule(t.Address); isInModule {
		return s.movedKernelBlock(t, address)
	}
	if offset, isInImage := s.offsetInImage(t); isInImage {
		return s.kernelBlock(t, offset)
	}
	switch {
	case isHigh && s.HasBooted():
		return s.movedKernelBlock(t, s.generated+uint64(uint32(t.Address)))
	case t.Memory != 0:
		return s.Decode(input.FirstSpace, s.kernel.set, t.Address, t.Code)
	}
	// Firmware and the decompressor also run in modes that are not decoded.
	block := isa.NewBlock(s.boot+uint64(uint32(t.Address)), len(t.Code), isa.FallThrough)
	code := isa.Code{Block: block, Instructions: t.Instructions, Target: isa.NoAddress}
	return execution.Block{Space: input.FirstSpace, Set: s.kernel.set, Code: code}
}

// offsetInImage goes by the memory that holds a block, as the kernel also runs at aliases. It frees some of that
// memory after the boot, and patches a tenth of its code.
func (s *System) offsetInImage(t Translation) (offset uint64, isInImage bool) {
	const telling = 16
	k := s.kernel
	offset = t.Host - s.imageAt
	if !s.HasBooted() || offset >= uint64(len(k.content)) {
		return 0, false
	}
	slide := t.Address - (k.address + offset)
	isUnchanged := k.has(offset, t.Code)
	if isUnchanged && len(t.Code) >= telling {
		s.slides[slide] = true
	}
	return offset, isUnchanged || s.slides[slide] || k.coreText.holds(offset)
}

func (s *System) kernelBlock(t Translation, offset uint64) execution.Block {
	k := s.kernel
	block := s.Decode(input.FirstSpace, k.set, k.address+offset, t.Code)
	// Outside its entry code, x86 uses iret only to empty the pipeline.
	if k.set == isa.X86 && block.Ending == isa.ExceptionReturn && !k.entryText.holds(offset) {
		block.Ending = isa.FallThrough
	}
	return block
}

// movedKernelBlock is for code outside the image, whose branches into that keep their targets.
func (s *System) movedKernelBlock(t Translation, address uint64) execution.Block {
	k := s.kernel
	block := s.Decode(input.FirstSpace, k.set, address, t.Code)
	if block.Target == isa.NoAddress {
		return block
	}
	target := block.Target - address + t.Address
	for slide := range s.slides {
		if k.coreText.holds(target - slide - k.address) {
			block.Target = target - slide
		}
	}
	return block
}

// Cut says that a CPU's last block was left by an exception, at a distance from the start of the block's page.
// Outside the block, that was a system call or the fetch of the next one.
func (s *System) Cut(cpu, id uint32, distance uint64) {
	block := s.blocks[id-1]
	at := block.Address&^(pageBytes-1) + distance
	if block.Holds(at) && block.Address-s.boot >= regionBytes {
		s.Write(&execution.Cut{CPU: cpu, At: at})
	}
}
