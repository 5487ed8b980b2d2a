// Package renode parses the execution trace of one of Renode's processors, as text or in binary.
package renode

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/simulator"
	"emutrace/pipeline/internal/words"
)

// TextKind is a trace in the format PC, Opcode, PCAndOpcode or Disassembly.
var TextKind = source.Kind{
	HasInstructions: true,
	Name:            "renode",
	Recognize:       recognizeText,
	Open:            func(in *source.Input) source.Source { return textTrace{in} },
}

// BinaryKind is a trace in binary.
var BinaryKind = simulator.Format{
	Name:      "renode",
	Recognize: func(head []byte) bool { return bytes.HasPrefix(head, []byte(signature)) },
	NewParser: newBinaryParser,
}.Kind()

type textTrace struct{ in *source.Input }

// Read also reports the gaps that Renode has owned up to.
func (t textTrace) Read(ctx context.Context, sink event.Sink) error {
	p := new(textParser)
	format := simulator.Format{NewParser: func(in io.Reader) simulator.Parser { return simulator.ReadLines(in, p) }}
	err := format.Kind().Open(t.in).Read(ctx, sink)
	if err == nil && p.gaps > 0 {
		fault := fmt.Sprintf("Renode could not disassemble %s, first at %#x", words.Count(p.gaps, "block"), p.firstGap)
		t.in.Table.WarnOfDamage(fault, "the rest of each is missing, so stacks after it may be wrong")
	}
	return err
}

const stackPointerAdvice = "give Renode 'tracer TrackRegisters' (after 1.16.1), " +
	"or on RISC-V 'tracer TrackMemoryAccesses'"
