package execution

import (
	"cmp"

	"emutrace/pipeline/internal/isa"
	"emutrace/symbols"
)

// Builder helps a parser to write a stream. It numbers and decodes blocks, and keeps its first error, so that a parser
// need only check Err now and then.
type Builder struct {
	Decoder isa.Decoder

	sink   Sink
	err    error
	blocks uint32
	// These are reused, as they are written by the million.
	note  Note
	steps Steps
	block [1]uint32
	sp    [1]uint64
}

// NewBuilder returns a Builder that writes to sink.
func NewBuilder(sink Sink) *Builder { return &Builder{sink: sink} }

// Write writes a record, unless the stream has failed.
func (b *Builder) Write(r Record) {
	if b.err == nil {
		b.err = b.sink.Write(r)
	}
}

// Note writes a note.
func (b *Builder) Note(n Note) {
	b.note = n
	b.Write(&b.note)
}

// Map writes a mapping.
func (b *Builder) Map(space uint32, m symbols.Mapping) {
	b.Write(&Map{Space: space, Start: m.Start, End: m.End, Offset: m.Offset, Path: m.Path})
}

// Decode returns the block that some code makes, for [Builder.Define].
func (b *Builder) Decode(space uint32, set isa.Set, address uint64, code []byte) Block {
	return Block{
		Space: space, Set: set, Code: b.Decoder.Decode(set, address, code), Stack: isa.StackEffectOf(set, code), Bytes: code,
	}
}

// Define gives a block the next id, and writes it.
func (b *Builder) Define(block *Block) {
	b.blocks++
	block.ID = b.blocks
	if b.blocks > MaxBlocks {
		b.Fail(ErrTooManyBlocks)
	}
	b.Write(block)
}

// Step writes one step, whose stack pointer is 0 if the source does not know it.
func (b *Builder) Step(cpu, block uint32, sp uint64, isOpen bool) {
	knowsSP := sp != 0 || b.steps.SPs != nil
	b.block[0] = block
	b.sp[0] = sp
	b.steps.CPU = cpu
	b.steps.Blocks = b.block[:]
	b.steps.IsOpen = isOpen
	if knowsSP {
		b.steps.SPs = b.sp[:]
	}
	b.Write(&b.steps)
}

// Fail stops the stream with err, unless err is nil or the stream has failed already.
func (b *Builder) Fail(err error) { b.err = cmp.Or(b.err, err) }

// Err returns the stream's first error, if it has had one.
func (b *Builder) Err() error { return b.err }
