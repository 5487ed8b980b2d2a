package qemu

import (
	"fmt"
	"path"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
)

// content is what makes two translations the same block.
type content struct {
	set     isa.Set
	address uint64
	code    string
}

// boardBlock is a content that the board knows.
type boardBlock struct {
	content
	id   uint32
	last uint64 // the address of its last instruction
	// sleeps means that it never reaches that, as RISC-V's wfi leaves a block without ending it.
	sleeps bool
}

func (b *boardBlock) holds(address uint64) bool { return address >= b.address && address <= b.last }

// description is a translation as an IN: group showed it.
type description struct {
	code              string
	narrow, bytesOnly bool
	hasRun            bool
}

// translations tells blocks apart by host address, as -icount makes copies of several lengths at one guest address.
type translations struct {
	latest    map[uint64]*description // by guest address
	byHost    map[uint64]*boardBlock
	byContent map[content]*boardBlock
}

func newTranslations() translations {
	return translations{
		latest: map[uint64]*description{}, byHost: map[uint64]*boardBlock{}, byContent: map[content]*boardBlock{},
	}
}

func isRISCV(set isa.Set) bool { return set == isa.RISCV32 || set == isa.RISCV64 }

// otherProcessor is the refusal of an ELF file that cannot be what ran.
func (r *boardRun) otherProcessor() error {
	file, _ := r.in.Library.Program()
	return fmt.Errorf("the log is of another kind of processor than %s is for; give the firmware that ran with --elf",
		path.Base(file))
}

// readInstruction reads a line of an IN: group.
func (r *boardRun) readInstruction(line []byte) error {
	if startsWith(line, "Priv: ") && !isRISCV(r.Processor.Set) {
		return r.otherProcessor()
	}
	b := &r.block
	if err := b.Read(line); err != nil || b.IsOpen {
		return err
	}
	isTooWide := r.Processor == input.CortexM && !b.Narrow && !b.BytesOnly
	isTooNarrow := r.Processor == input.AArch64 && b.Narrow
	switch {
	case len(r.latest) == 0 && (isTooWide || isTooNarrow):
		return r.otherProcessor()
	case len(r.latest) == execution.MaxBlocks:
		return execution.ErrTooManyBlocks
	}
	r.latest[b.Address] = &description{code: string(b.Code), narrow: b.Narrow, bytesOnly: b.BytesOnly}
	return nil
}

// translation returns the block that a record runs.
func (r *boardRun) translation(trace *traceRecord) (*boardBlock, error) {
	known, latest := r.byHost[trace.Host], r.latest[trace.Address]
	switch {
	case len(r.latest) == 0:
		return nil, boardLacking("in_asm")
	case latest == nil:
		return nil, errNeverDescribed(trace.Address)
	// QEMU uses a host address again after a flush. But a new description may also be another core's.
	case known != nil && known.address == trace.Address && (latest.hasRun || len(r.cores) > 1):
		return known, nil
	case len(r.byHost) == execution.MaxBlocks:
		return nil, execution.ErrTooManyBlocks
	}
	latest.hasRun = true
	b := r.define(content{set: r.setOf(latest, trace), address: trace.Address, code: latest.code})
	r.byHost[trace.Host] = b
	return b, nil
}

func (r *boardRun) setOf(d *description, trace *traceRecord) isa.Set {
	isThumb, isKnown := trace.IsThumb()
	switch {
	case r.Processor.Set != isa.ARM:
		return r.Processor.Set
	case d.narrow || d.bytesOnly && isThumb:
		return isa.Thumb
	case d.bytesOnly && !isKnown:
		return r.Decoder.ARMOrThumb(trace.Address, []byte(d.code), 0, 0)
	}
	return isa.ARM
}

func (r *boardRun) define(c content) *boardBlock {
	const wfi = "\x73\x00\x50\x10"
	if known := r.byContent[c]; known != nil {
		return known
	}
	code := []byte(c.code)
	b := &boardBlock{content: c, id: r.DefineCode(c.set, c.address, code)}
	at := 0
	for size := range isa.Sizes(c.set, code) {
		b.last = c.address + uint64(at)
		b.sleeps = b.sleeps || isRISCV(c.set) && c.code[at:at+size] == wfi && at+size < len(code)
		at += size
	}
	r.byContent[c] = b
	return b
}
