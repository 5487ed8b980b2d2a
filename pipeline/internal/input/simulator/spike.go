package simulator

// This file parses what Spike logs with -l, with --log-commits, or with both. Each instruction is one record,
// however many lines it has.

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols/text"
)

// Spike is the log of all harts.
var Spike = Format{Name: "spike", Recognize: recognizeSpike, NewParser: newSpikeParser}.Kind()

func newSpikeParser(in io.Reader) Parser { return ReadLines(in, new(spikeParser)) }

var spikeTelltale = regexp.MustCompile(`(?m)^(core +\d+: ([0-3] )?|[0-3] )0x[0-9a-f]{8,16} \(0x[0-9a-f]{4,8}\)`)

// recognizeSpike leaves out CVA6, which imitates Spike's lines.
func recognizeSpike(head []byte) bool {
	return bytes.Contains(head, []byte(" (0x")) && spikeTelltale.Match(head) && !bytes.Contains(head, []byte(") DASM("))
}

type spikeParser struct {
	harts [MaxCores]hart
	core  uint16 // of the last line that named one
	rv32  bool
}

type hart struct {
	logged       uint64 // the pc of the last line of -l
	awaitsCommit bool   // of that line
	hasCommits   bool
}

func (p *spikeParser) Facts() Facts {
	facts := Facts{
		Processor: isa.RISCV64, KnowsProcessor: true, StackPointerAdvice: "run Spike with --log-commits",
	}
	if p.rv32 {
		facts.Processor = isa.RISCV32
	}
	return facts
}

var (
	errSpikeInstruction = errors.New("an instruction is garbled")
	errSpikeRegister    = errors.New("a register's value is garbled")
	errSpikeException   = errors.New("an exception is garbled")
	errCount            = errors.New("a count of repeats is garbled")
	errUnknown          = errors.New("it is none of Spike's lines")
	errCVA6             = errors.New("it is a line of CVA6, whose traces cannot be read")
)

const corePrefix = "core "

// Parse reads "core N: …", or a commit of before 2020-10, which names no core.
func (p *spikeParser) Parse(line []byte, records []Record) ([]Record, error) {
	if !bytes.HasPrefix(line, []byte(corePrefix)) {
		if isCommit(line) && bytes.Contains(line, []byte(" (0x")) {
			if err := text.CheckSingle(line, " (0x"); err != nil {
				return records, err
			}
			return p.commit(line, records)
		}
		// The program's own output may have left the line unfinished.
		start := bytes.Index(line, []byte(corePrefix+" "))
		if start < 0 {
			return records, nil
		}
		line = line[start:]
	}
	rest := spikeSkipBlanks(line[len(corePrefix):])
	core, digits := Decimal(rest)
	rest, isNumbered := bytes.CutPrefix(rest[digits:], []byte(": "))
	// Spike pads the number, as a program that prints "core 0: ready" does not.
	isPadded := len(line)-len(rest) >= len("core   0: ")
	switch {
	case digits == 0 || !isNumbered || !isPadded && !bytes.Contains(rest, []byte(" (0x")):
		return records, checkStranger(line)
	case core >= MaxCores:
		return records, diag.OverLimit("a hart's number is too high", MaxCores, "harts",
			"run Spike with fewer, or with lower --hartids")
	}
	p.core = uint16(core)
	switch {
	case bytes.Contains(rest, []byte(corePrefix+" ")):
		return records, text.ErrGlued
	case bytes.HasPrefix(rest, []byte("0x")):
		return p.logged(rest, records)
	case isCommit(rest):
		return p.commit(rest, records)
	}
	return p.remark(rest, records)
}

// checkStranger returns an error for a line that is a record but for its core's number.
func checkStranger(line []byte) error {
	if bytes.HasPrefix(line, []byte("core   ")) {
		return errUnknown
	}
	return nil
}

func isCommit(text []byte) bool {
	return len(text) > 3 && text[0]-'0' <= 3 && string(text[1:4]) == " 0x"
}

// logged reads "0xPC (0xENCODING) DISASSEMBLY".
func (p *spikeParser) logged(text []byte, records []Record) ([]Record, error) {
	record, rest, ok := p.instruction(text)
	switch {
	case !ok:
		return records, errSpikeInstruction
	case bytes.HasPrefix(rest, []byte(" DASM(")):
		return records, errCVA6
	case bytes.HasPrefix(rest, []byte(" c.jal ")):
		p.rv32 = true
		record.Address = p.narrow(record.Address)
	}
	h := &p.harts[p.core]
	h.logged = record.Address
	h.awaitsCommit = true
	return append(records, record), nil
}

// commit reads "PRIVILEGE 0xPC (0xENCODING) EFFECTS".
func (p *spikeParser) commit(text []byte, records []Record) ([]Record, error) {
	record, rest, ok := p.instruction(text[len("3 "):])
	if !ok {
		return records, errSpikeInstruction
	}
	h := &p.harts[p.core]
	if !h.awaitsCommit || p.narrow(h.logged) != record.Address {
		records = append(records, record)
	}
	h.awaitsCommit = false
	h.hasCommits = true
	return p.effects(rest, records)
}

// instruction reads "0xPC (0xENCODING)".
func (p *spikeParser) instruction(text []byte) (record Record, rest []byte, ok bool) {
	// The boot ROM loads the entry point with an instruction of the hart's width.
	const romAddress, romLoadOfRV32 = 0x100c, 0x0182a283
	pc, pcDigits := Hex(text[len("0x"):])
	rest, opens := bytes.CutPrefix(text[len("0x")+pcDigits:], []byte(" (0x"))
	value, digits := Hex(rest)
	rest, closes := bytes.CutPrefix(rest[digits:], []byte(")"))
	if pcDigits != 8 && pcDigits != 16 || !opens || !closes || digits != 4 && digits != 8 {
		return record, nil, false
	}
	if pcDigits == 8 || pc == romAddress && value == romLoadOfRV32 {
		p.rv32 = true
	}
	record = Record{Address: p.narrow(pc), Value: uint32(value), Core: p.core}
	record.Size = RISCVSize(record.Value)
	if record.Size == 2 {
		record.Value &= 0xffff // Spike has sign-extended some
	}
	return record, rest, true
}

// narrow undoes the sign extension that RV32's addresses had before 2021-04.
func (p *spikeParser) narrow(address uint64) uint64 {
	if p.rv32 {
		return uint64(uint32(address))
	}
	return address
}

// effects finds the writes of the stack pointer and of a trap vector. Registers come before memory.
func (p *spikeParser) effects(text []byte, records []Record) ([]Record, error) {
	for len(text) > 0 {
		var name []byte
		name, text = Field(text)
		if string(name) == "x" && bytes.HasPrefix(text, []byte(" 2 ")) { // the older padding
			name = []byte("x2")
			text = text[len(" 2"):]
		}
		switch {
		case string(name) == "mem":
			return records, nil
		case string(name) == "x2":
			sp, rest, ok := number(text)
			if !ok {
				return records, errSpikeRegister
			}
			records = append(records, Record{Kind: StackPointer, Address: p.narrow(sp), Core: p.core})
			text = rest
		case bytes.HasSuffix(name, []byte("tvec")):
			vector, rest, ok := number(text)
			if !ok {
				return records, errSpikeRegister
			}
			records = p.vectors(p.narrow(vector), records)
			text = rest
		}
	}
	return records, nil
}

// vectors appends the entries that a value of mtvec or stvec gives.
func (p *spikeParser) vectors(value uint64, records []Record) []Record {
	const modeBits, vectored, lastStandardInterrupt = 3, 1, 11
	base := value &^ modeBits
	if base == 0 {
		return records
	}
	records = append(records, Record{Kind: Vector, Address: base, Core: p.core})
	for cause := uint64(1); value&modeBits == vectored && cause <= lastStandardInterrupt; cause += 2 {
		records = append(records, Record{Kind: Vector, Address: base + 4*cause, Core: p.core})
	}
	return records
}

// remark reads a line that is no instruction.
func (p *spikeParser) remark(text []byte, records []Record) ([]Record, error) {
	h := &p.harts[p.core]
	word, rest := Field(text)
	switch string(word) {
	case ">>>>", "tval", "badaddr", "trigger":
		return records, nil
	case "exception":
		_, rest, _ = bytes.Cut(rest, []byte(", epc"))
		epc, _, ok := number(rest)
		if !ok {
			return records, errSpikeException
		}
		h.awaitsCommit = false
		return append(records, Record{Kind: Exception, Address: p.narrow(epc), Core: p.core}), nil
	case "Executed":
		rest = spikeSkipBlanks(rest)
		count, digits := Decimal(rest)
		if count == 0 || !bytes.HasPrefix(rest[digits:], []byte(" times")) {
			return records, errCount
		}
		if h.hasCommits { // each turn has had its own
			return records, nil
		}
		return append(records, Record{Kind: Repeat, Address: count - 1, Core: p.core}), nil
	}
	return records, errUnknown
}

// number reads a word that is "0x" and hex digits.
func number(text []byte) (value uint64, rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(spikeSkipBlanks(text), []byte("0x"))
	value, digits := Hex(rest)
	rest = rest[digits:]
	return value, rest, ok && digits > 0 && (len(rest) == 0 || rest[0] <= ' ')
}

func spikeSkipBlanks(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}
