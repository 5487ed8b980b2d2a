package qemusystem

import (
	"fmt"
	"path"
	"strings"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/source/qemutext"
)

// content is what makes two translations the same block.
type content struct {
	set     isa.Set
	address uint64
	code    string
}

// block is a content that the board knows.
type block struct {
	content
	id   callstack.BlockID
	last uint64 // the address of its last instruction
	// sleeps means that it never reaches that, as RISC-V's wfi leaves a block without ending it.
	sleeps bool
}

func (b *block) holds(address uint64) bool { return address >= b.address && address <= b.last }

// description is a translation as an IN: group showed it.
type description struct {
	code              string
	narrow, bytesOnly bool
	hasRun            bool
}

// translations tells blocks apart by host address, as -icount makes copies of several lengths at one guest address.
type translations struct {
	latest    map[uint64]*description // by guest address
	byHost    map[uint64]*block
	byContent map[content]*block
}

func newTranslations() translations {
	return translations{
		latest: map[uint64]*description{}, byHost: map[uint64]*block{}, byContent: map[content]*block{},
	}
}

func isRISCV(set isa.Set) bool { return set == isa.RISCV32 || set == isa.RISCV64 }

// otherProcessor is the refusal of an ELF file that cannot be what ran.
func (r *run) otherProcessor() error {
	file, _ := r.in.Library.Program()
	return fmt.Errorf("the log is of another kind of processor than %s is for; give the firmware that ran with --elf",
		path.Base(file))
}

// readInstruction reads a line of an IN: group.
func (r *run) readInstruction(line []byte) error {
	if startsWith(line, "Priv: ") && !isRISCV(r.Processor.Set) {
		return r.otherProcessor()
	}
	b := &r.block
	if err := b.Read(line); err != nil || b.IsOpen {
		return err
	}
	isTooWide := r.Processor == firmware.CortexM && !b.Narrow && !b.BytesOnly
	isTooNarrow := r.Processor == firmware.AArch64 && b.Narrow
	switch {
	case len(r.latest) == 0 && (isTooWide || isTooNarrow):
		return r.otherProcessor()
	case len(r.latest) == callstack.MaxBlocks:
		return callstack.ErrTooManyBlocks
	}
	r.latest[b.Address] = &description{code: string(b.Code), narrow: b.Narrow, bytesOnly: b.BytesOnly}
	return nil
}

// translation returns the block that a record runs.
func (r *run) translation(trace qemutext.Trace) (*block, error) {
	known, latest := r.byHost[trace.Host], r.latest[trace.Address]
	switch {
	case len(r.latest) == 0:
		return nil, lacking("in_asm")
	case latest == nil:
		return nil, diag.Damaged(fmt.Errorf("the block at %#x runs but was never described", trace.Address))
	// QEMU uses a host address again after a flush. But a new description may also be another core's.
	case known != nil && known.address == trace.Address && (latest.hasRun || len(r.cores) > 1):
		return known, nil
	case len(r.byHost) == callstack.MaxBlocks:
		return nil, callstack.ErrTooManyBlocks
	}
	latest.hasRun = true
	b := r.define(content{set: r.setOf(latest, trace), address: trace.Address, code: latest.code})
	r.byHost[trace.Host] = b
	return b, nil
}

func (r *run) setOf(d *description, trace qemutext.Trace) isa.Set {
	isThumb, isKnown := trace.IsThumb()
	switch {
	case r.Processor.Set != isa.ARM:
		return r.Processor.Set
	case d.narrow || d.bytesOnly && isThumb:
		return isa.Thumb
	case d.bytesOnly && !isKnown:
		return r.ARMOrThumb(trace.Address, []byte(d.code))
	}
	return isa.ARM
}

func (r *run) define(c content) *block {
	const wfi = "\x73\x00\x50\x10"
	if known := r.byContent[c]; known != nil {
		return known
	}
	code := []byte(c.code)
	b := &block{content: c, id: r.Define(c.set, c.address, code)}
	at := 0
	for size := range isa.Sizes(c.set, code) {
		b.last = c.address + uint64(at)
		b.sleeps = b.sleeps || isRISCV(c.set) && c.code[at:at+size] == wfi && at+size < len(code)
		at += size
	}
	r.byContent[c] = b
	return b
}

// compareCode warns of each ELF file that is not the build that ran.
func (r *run) compareCode() {
	for _, program := range r.in.Library.Programs() {
		if r.differsFrom(program) {
			r.in.Table.Warn("the instructions that ran differ from those in " + path.Base(program.File) +
				", so its names may be those of another build")
		}
	}
}

func (r *run) differsFrom(program naming.Program) bool {
	file, err := program.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	for ran := range r.byContent {
		for _, section := range program.Image.Code {
			offset := ran.address - section.Address
			if offset >= section.Size {
				continue
			}
			stored := make([]byte, min(uint64(len(ran.code)), section.Size-offset))
			_, err := file.ReadAt(stored, int64(section.Offset+offset))
			if err == nil && !strings.HasPrefix(ran.code, string(stored)) {
				return true
			}
		}
	}
	return false
}
