// Package ibex parses the trace of an Ibex core, trace_core_HART.log.
package ibex

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source/simulator"
)

// Kind is the trace of one core.
var Kind = simulator.Format{
	Name:      "ibex",
	Recognize: telltale.Match,
	NewParser: func(in io.Reader) simulator.Parser { return simulator.ReadLines(in, new(parser)) },
}.Kind()

var telltale = regexp.MustCompile(`(?m)^Time\tCycle\tPC\tInsn\t|^ *\d+\t *\d+\t[0-9a-f]{8}\t *[0-9a-f]{4,8}\t`)

type parser struct{ cycle uint64 }

func (*parser) Facts() simulator.Facts {
	return simulator.Facts{Unit: event.Cycles, Processor: isa.RISCV32, KnowsProcessor: true}
}

var errGarbled = errors.New("an instruction is garbled")

// Parse reads "TIME CYCLE PC ENCODING MNEMONIC OPERANDS REGISTERS".
func (p *parser) Parse(line []byte, records []simulator.Record) ([]simulator.Record, error) {
	time, rest := simulator.Field(line)
	if _, digits := simulator.Decimal(time); digits == 0 || !bytes.HasPrefix(rest, []byte("\t")) {
		return records, nil
	}
	cycleField, rest := simulator.Field(rest)
	pcField, rest := simulator.Field(rest)
	valueField, rest := simulator.Field(rest)
	cycle, cycleDigits := simulator.Decimal(cycleField)
	pc, pcDigits := simulator.Hex(pcField)
	value, valueDigits := simulator.Hex(valueField)
	if cycleDigits != len(cycleField) || pcDigits != 8 || valueDigits != 4 && valueDigits != 8 {
		return records, errGarbled
	}
	p.cycle += uint64(uint32(cycle) - uint32(p.cycle)) // the counter wraps
	if bytes.HasPrefix(rest, []byte("\t==>")) {
		records = append(records, simulator.Record{Kind: simulator.Exception, Address: isa.NoAddress})
	}
	records = append(records, simulator.Record{
		Address: pc, Time: p.cycle, Value: uint32(value), Size: simulator.RISCVSize(uint32(value)),
	})
	if bytes.HasPrefix(rest, []byte("\t-->")) {
		records = append(records, simulator.Record{Kind: simulator.Exception, Address: pc})
	}
	if _, written, found := bytes.Cut(rest, []byte(" x2=0x")); found {
		sp, _ := simulator.Hex(written)
		records = append(records, simulator.Record{Kind: simulator.StackPointer, Address: sp})
	}
	return records, nil
}
