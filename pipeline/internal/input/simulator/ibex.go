package simulator

// This file parses the trace of an Ibex core, trace_core_HART.log.

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols/text"
)

// Ibex is the trace of one core.
var Ibex = Format{Name: "ibex", Recognize: ibexTelltale.Match, NewParser: newIbexParser}.Kind()

func newIbexParser(in io.Reader) Parser { return ReadLines(in, new(ibexParser)) }

// The second form is for a trace that has lost its heading.
var ibexTelltale = regexp.MustCompile(`(?m)^Time\tCycle\tPC\tInsn\t|` +
	`^ *\d+\t *\d+\t[0-9a-f]{8}\t *([0-9a-f]{4}){1,2}\t(-->|==>)?[a-z][a-z.0-9]*\t.*x\d+[:=]0x`)

type ibexParser struct {
	cycle   uint64
	counter uint32 // as the last line had it
	// expanding is the Zcmp instruction whose parts the last lines were, or has a Size of 0.
	expanding Record
}

func (*ibexParser) Facts() Facts {
	return Facts{Unit: event.Cycles, Processor: isa.RISCV32, KnowsProcessor: true}
}

var (
	errIbexInstruction = errors.New("an instruction is garbled")
	errStackPointer    = errors.New("the stack pointer's value is garbled")
)

// Parse reads "TIME CYCLE PC ENCODING MNEMONIC OPERANDS REGISTERS".
func (p *ibexParser) Parse(line []byte, records []Record) ([]Record, error) {
	const mostTabs = 7
	if bytes.Count(line, []byte("\t")) > mostTabs {
		return records, text.ErrGlued
	}
	rest, isRecord := cutIbexTime(line)
	if !isRecord && hasColumns(line) && !bytes.Contains(line, []byte("Time\tCycle")) {
		return records, errStrayStart
	}
	if !isRecord {
		return records, nil
	}
	record, rest, ok := ibexInstruction(rest)
	if !ok {
		return records, errIbexInstruction
	}
	original, isExpanded := cutOriginal(rest)
	if isExpanded {
		value, digits := Hex(original)
		if digits != 4 {
			return records, errIbexInstruction
		}
		record.Value = uint32(value)
		record.Size = 2
	}
	sp, writesSP, err := stackPointer(rest)
	if err != nil {
		return records, err
	}
	record.Time = p.unwrap(uint32(record.Time))

	if bytes.HasPrefix(rest, []byte("==>")) {
		records = append(records, Record{Kind: Exception, Address: isa.NoAddress})
	}
	if !isExpanded || p.expanding.Size == 0 || p.expanding.Address != record.Address {
		records = append(records, record)
	}
	p.expanding.Size = 0
	if isExpanded && !isReturn(rest) {
		p.expanding = record
	}
	if writesSP {
		records = append(records, Record{Kind: StackPointer, Address: sp})
	}
	if bytes.HasPrefix(rest, []byte("-->")) {
		records = append(records, Record{Kind: Exception, Address: record.Address})
	}
	return records, nil
}

// cutOriginal returns the text from the encoding of the Zcmp instruction that a line is a part of.
func cutOriginal(text []byte) (original []byte, found bool) {
	if bytes.IndexByte(text, '_') < 0 { // far faster than the search for the word
		return nil, false
	}
	_, original, found = bytes.Cut(text, []byte("expand_insn: (0x"))
	return original, found
}

// isReturn reports whether a disassembly is the last part of a cm.popret, which may return to itself.
func isReturn(disassembly []byte) bool { return bytes.HasPrefix(disassembly, []byte("jalr")) }

// cutIbexTime takes the testbench's time, which may have a fraction and a unit. It is padded, or a cycle follows it.
func cutIbexTime(line []byte) (rest []byte, found bool) {
	rest = ibexSkipBlanks(line)
	if len(rest) == 0 || rest[0]-'0' > 9 {
		return nil, false
	}
	isPadded := len(rest) < len(line)
	for len(rest) > 0 && (rest[0]-'0' <= 9 || rest[0] == '.') {
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0] != '\t' {
		rest = bytes.TrimLeft(rest, " fpnums")
	}
	rest, found = bytes.CutPrefix(rest, []byte("\t"))
	return rest, found && (isPadded && bytes.HasPrefix(rest, []byte(" ")) || hasColumns(rest))
}

func hasColumns(text []byte) bool {
	const afterTime = 3
	return bytes.Count(text, []byte("\t")) >= afterTime
}

// ibexInstruction reads "CYCLE PC ENCODING", and returns the disassembly and what follows it.
func ibexInstruction(text []byte) (record Record, rest []byte, ok bool) {
	rest = ibexSkipBlanks(text)
	cycle, cycleDigits := Decimal(rest)
	rest, cycleEnds := bytes.CutPrefix(rest[cycleDigits:], []byte("\t"))
	pc, pcDigits := Hex(rest)
	rest, pcEnds := bytes.CutPrefix(rest[pcDigits:], []byte("\t"))
	rest = ibexSkipBlanks(rest)
	value, digits := Hex(rest)
	rest, valueEnds := bytes.CutPrefix(rest[digits:], []byte("\t"))
	record = Record{Address: pc, Time: cycle, Value: uint32(value), Size: RISCVSize(uint32(value))}
	hasFields := cycleEnds && pcEnds && valueEnds && len(rest) > 0
	return record, rest, hasFields && cycleDigits > 0 && pcDigits == 8 && (digits == 8 || digits == 2*int(record.Size))
}

// stackPointer finds a write of x2. A capability may follow its value.
func stackPointer(text []byte) (sp uint64, found bool, err error) {
	// An instruction writes one register, and a search for one byte is the fastest.
	text = text[min(len(text), len("==>")):]
	equals := bytes.IndexByte(text, '=')
	if equals < 0 || !bytes.HasSuffix(text[:equals], []byte(" x2")) {
		return 0, false, nil
	}
	value, isPrefixed := bytes.CutPrefix(text[equals:], []byte("=0x"))
	sp, digits := Hex(value)
	if !isPrefixed || digits != 8 {
		return 0, false, errStackPointer
	}
	return sp, true, nil
}

// unwrap returns the cycles since the start, from a counter of 32 bits. After a reset they begin again.
func (p *ibexParser) unwrap(counter uint32) uint64 {
	const longestWrap = 1 << 31
	step := counter - p.counter
	if counter < p.counter && step >= longestWrap {
		p.cycle = 0
		step = counter
	}
	p.counter = counter
	p.cycle += uint64(step)
	return p.cycle
}

func ibexSkipBlanks(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}
