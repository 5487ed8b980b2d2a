package simulator

// This file parses the execution trace of one of Renode's processors, as text or in binary.

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/words"
)

// RenodeText is a trace in the format PC, Opcode, PCAndOpcode or Disassembly.
var RenodeText = input.Kind{Name: "renode", Recognize: recognizeRenodeText, IsText: true, Parse: parseRenodeText}

// RenodeBinary is a trace in binary.
var RenodeBinary = Format{
	Name:      "renode",
	IsBinary:  true,
	Recognize: func(head []byte) bool { return bytes.HasPrefix(head, []byte(signature)) },
	NewParser: newRenodeBinaryParser,
}.Kind()

// parseRenodeText also reports the gaps that Renode has owned up to.
func parseRenodeText(ctx context.Context, in *input.Input, sink execution.Sink) error {
	p := new(renodeTextParser)
	format := Format{NewParser: func(text io.Reader) Parser { return ReadLines(text, p) }}
	err := format.parse(ctx, in, sink)
	if err == nil && p.gaps > 0 {
		fault := fmt.Sprintf("Renode could not disassemble %s, first at %#x", words.Count(p.gaps, "block"), p.firstGap)
		in.Table.WarnOfDamage(fault, "the rest of each is missing, so stacks after it may be wrong")
	}
	return err
}

const stackPointerAdvice = "give Renode 'tracer TrackRegisters' (after 1.16.1), " +
	"or on RISC-V 'tracer TrackMemoryAccesses'"
