package linux

import (
	"bytes"
	"debug/elf"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

const vdsoFile = "[vdso]"

// link tells the machine what the block that was decoded last has to do with dynamic linking.
func (p *Process) link(set isa.Set, b *Block) {
	linkage := p.decoder.Linkage(set, &b.Code)
	b.Site.Binds = linkage.Binds
	if linkage.Slot != isa.NoAddress {
		b.Site.Import = p.Names.Import(b.Site.Location, int64(linkage.Slot-b.Address))
	}
	code := p.Names.ResolverCode(b.Site.Location)
	if len(code) == 0 {
		return
	}
	// All of a resolver is read, as a library also calls directly what this processor was not given.
	var decoder isa.Decoder
	whole := decoder.Decode(set, b.Address, code)
	for _, address := range decoder.Linkage(set, &whole).Addresses {
		p.Names.Offer(b.Site.Location, int64(address-b.Address))
	}
}

// MapVDSO maps the library that the kernel gives to each process, from the bytes at its address.
func (p *Process) MapVDSO(address uint64, memory []byte) {
	// Section headers are not loaded, so the ELF header must not point at them.
	memory = slices.Clone(memory)
	const headerBytes = 64
	if len(memory) < headerBytes {
		return
	}
	if p.Image.Class == elf.ELFCLASS64 {
		clear(memory[40:48])
		clear(memory[60:64])
	} else {
		clear(memory[32:36])
		clear(memory[48:52])
	}
	p.Names.AddImage(vdsoFile, memory)
	// The bytes may go on into the next mapping.
	if image, err := symbols.ReadImage(bytes.NewReader(memory)); err == nil && len(image.Segments) > 0 {
		p.Space.Map(symbols.Mapping{Start: address, End: address + image.Segments[0].Size, Path: vdsoFile})
	}
}

// GuessVDSO is for a source that cannot read memory. Of the code that is there as a program
// starts, it takes a small piece that is neither the program's nor its loader's.
func (p *Process) GuessVDSO(code []symbols.Mapping) {
	const largest = 16 << 10
	for _, m := range code {
		isTaken := p.Space.Find(m.Start) != nil || p.Space.Find(m.End-1) != nil || isInVectorPage(m.Start)
		holdsProgram := slices.ContainsFunc(p.Image.Segments, func(s symbols.Segment) bool {
			return s.Address+p.shift < m.End && m.Start < s.Address+p.shift+s.MemorySize
		})
		if !isTaken && !holdsProgram && m.End-m.Start <= largest {
			p.Space.Map(symbols.Mapping{Start: m.Start, End: m.End, Path: vdsoFile})
		}
	}
}

// NameInVDSO takes the emulator's name for a block that is about to be defined, if that lies in the vDSO.
// A function starts where it first runs.
func (p *Process) NameInVDSO(address uint64, name string) {
	m := p.Space.Find(address)
	if name == "" || m == nil || m.Path != vdsoFile {
		return
	}
	p.vdsoNames[address] = name
	if _, known := p.vdsoStarts[name]; !known {
		p.vdsoStarts[name] = m.FileOffset(address)
	}
}

func (p *Process) locate(address uint64) event.Location {
	at := Locate(p.Names, &p.Space, address)
	if name := p.vdsoNames[address]; name != "" && at.File == vdsoFile {
		f := symbols.Function{Name: name, Start: p.vdsoStarts[name], Sized: true}
		at = p.Names.LocateAs(event.Native, vdsoFile, f, at.Offset)
		at.Library = true
	}
	return at
}
