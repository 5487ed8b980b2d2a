package simulator

// This file parses Arm's Tarmac traces, as Fast Models, gem5, cycle models and RTL testbenches write them.
// A line is "[TIME [UNIT]] [cpuN] TYPE ...". Instructions, exceptions and the registers that bear on calls become
// records. Every other line is passed over.

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols/text"
)

// Tarmac is a trace of any dialect.
var Tarmac = Format{
	Name:      "tarmac",
	Recognize: tarmacTelltale.Match,
	NewParser: func(in io.Reader) Parser { return ReadLines(in, new(tarmacParser)) },
}.Kind()

const (
	timePattern = `\d+(\.\d+)? *(clk|cyc|tic|cs|ps|ns|us) +`
	corePattern = `(cpu\d+ +)?`
	// These are Tarmac with or without a time.
	sureLines = `(I[TSF]|ES) +(\([[:xdigit:]][^ )]*\) +[[:xdigit:]TO]|[[:xdigit:]]{8} +[[:xdigit:]]{4})|` +
		`E .*(Core|Debug)Event_|SIGNAL: |R \w+ [[:xdigit:]]{8}`
	timedLines = `CADI |CACHE |TTW |INFO_|ES +EXC |M[A-Z]?[RW]\d\w* [[:xdigit:]]{8}`
)

var (
	// tarmacTelltale asks for more than a line's type, because "12 E main" may well be of an event log.
	tarmacTelltale = regexp.MustCompile(`(?m)^[ \t]*(Tarmac Text Rev |` +
		`(` + timePattern + `|\d+ +)?` + corePattern + `(` + sureLines + `)|` +
		timePattern + corePattern + `(` + timedLines + `))`)
	unitPattern = regexp.MustCompile(`[a-z]+`)
	afterOutput = regexp.MustCompile(timePattern + corePattern + `(I[TSF]|ES|R|E) `)
)

type tarmacParser struct {
	facts    Facts
	unitWord []byte // as the first time has it, with the blank that follows
	now      stamp  // the last that a line has given
	core     uint16 // of the last line that has named one
	cores    [MaxCores]tarmacCore
	// writesComeFirst is so for the Cortex-R5, which logs registers before the instruction that writes them.
	writesComeFirst bool
}

// tarmacCore is what the next lines of a core depend on.
type tarmacCore struct {
	last     uint32 // the encoding of its last instruction
	hasRun   bool
	entering bool     // an exception has been logged since that instruction
	early    []Record // writes that wait for their instruction, at most one for each bank
}

func (p *tarmacParser) Facts() Facts {
	facts := p.facts
	facts.StackPointerAdvice = "have the model log register writes, as Fast Models does with trace_core_registers"
	return facts
}

var (
	errTarmacInstruction = errors.New("an instruction is garbled")
	errTarmacRegister    = errors.New("a register's value is garbled")
	errTarmacException   = errors.New("an exception is garbled")
	errTime              = errors.New("a time is garbled or too large")
)

// Parse reads one line.
func (p *tarmacParser) Parse(line []byte, records []Record) ([]Record, error) {
	time, word, rest := cutTarmacTime(line)
	if time.unit != noUnit {
		p.now = time
	}
	if time.unit != noUnit && p.unitWord == nil {
		p.unitWord = []byte(string(unitPattern.Find(line)) + " ")
	}
	// Lines of details are indented, and have no time.
	isOurs := time.unit != noUnit || len(line) > 0 && line[0] <= ' '
	if isOurs && p.holdsRecord(rest) {
		return records, text.ErrGlued
	}
	if len(word) > len("cpu") && string(word[:len("cpu")]) == "cpu" {
		number, digits := Decimal(word[len("cpu"):])
		if digits != len(word)-len("cpu") {
			return records, nil
		}
		word, rest = Field(rest)
		if number >= MaxCores {
			return records, refuseCore(word)
		}
		p.core = uint16(number)
	}
	switch string(word) {
	case "IT", "IS", "IF", "ES":
		if time.unit == noUnit && !startsAsInstruction(rest) {
			return records, nil // "7 IS prime" is the program's own output
		}
		if time.isGiven {
			p.now = time
		}
		if word[0] == 'E' {
			return p.parseES(rest, records)
		}
		return p.parseIT(rest, records)
	case "R":
		return p.parseRegister(rest, records)
	case "E":
		return p.parseEvent(rest, records)
	case "EXC":
		return p.parseEXC(rest, records), nil
	}
	if time.unit == noUnit && p.now.unit != noUnit && len(line) > 0 && line[0] > ' ' {
		// Output of the program that ends no line has the next record joined to it.
		if match := afterOutput.FindIndex(line); match != nil {
			return p.Parse(line[match[0]:], records)
		}
	}
	return records, nil
}

// refuseCore returns the error for a line of a core with too high a number, unless the line is of no use anyway.
func refuseCore(lineType []byte) error {
	switch string(lineType) {
	case "IT", "IS", "IF", "ES", "R", "E", "EXC":
		return diag.OverLimit("a core's number is too high", MaxCores, "cores", "trace fewer cores")
	}
	return nil
}

// parseEvent reads "PC [MODE] NUMBER CoreEvent_NAME". Other events are signals and the debugger's.
func (p *tarmacParser) parseEvent(text []byte, records []Record) ([]Record, error) {
	_, name, isCoreEvent := bytes.Cut(text, []byte(" CoreEvent_"))
	name, _ = Field(name)
	if !isCoreEvent || string(name) == "ModeChange" || bytes.EqualFold(name, []byte("Reset")) {
		return records, nil
	}
	word, _ := Field(text)
	pc, ok := address(word)
	if !ok {
		return records, errTarmacException
	}
	return p.exception(pc, records), nil
}

// parseEXC reads "[NUMBER] NAME" or "Reset".
func (p *tarmacParser) parseEXC(text []byte, records []Record) []Record {
	if bytes.Contains(text, []byte("Reset")) {
		return records
	}
	return p.exception(isa.NoAddress, records)
}

func (p *tarmacParser) exception(savedPC uint64, records []Record) []Record {
	p.cores[p.core].entering = true
	return append(records, Record{Kind: Exception, Address: savedPC, Core: p.core})
}

// holdsRecord reports whether a record with a time begins in the rest of a line.
func (p *tarmacParser) holdsRecord(rest []byte) bool {
	// The search for the unit is far faster than the pattern.
	return len(p.unitWord) > 0 && bytes.Contains(rest, p.unitWord) && afterOutput.Match(rest)
}
