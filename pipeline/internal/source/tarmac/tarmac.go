// Package tarmac parses Arm's Tarmac traces, as Fast Models, gem5, cycle models and RTL testbenches write them.
// A line is "[TIME [UNIT]] [cpuN] TYPE ...". Instructions, exceptions and the registers that bear on calls become
// records. Every other line is passed over.
package tarmac

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source/simulator"
)

// Kind is a trace of any dialect.
var Kind = simulator.Format{
	Name:      "tarmac",
	Recognize: telltale.Match,
	NewParser: func(in io.Reader) simulator.Parser { return simulator.ReadLines(in, new(parser)) },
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
	// telltale asks for more than a line's type, because "12 E main" may well be of an event log.
	telltale = regexp.MustCompile(`(?m)^[ \t]*(Tarmac Text Rev |` +
		`(` + timePattern + `|\d+ +)?` + corePattern + `(` + sureLines + `)|` +
		timePattern + corePattern + `(` + timedLines + `))`)
	afterOutput = regexp.MustCompile(timePattern + corePattern + `(I[TSF]|ES|R|E) `)
)

type parser struct {
	facts simulator.Facts
	now   stamp  // the last that a line has given
	core  uint16 // of the last line that has named one
	cores [simulator.MaxCores]core
	// writesComeFirst is so for the Cortex-R5, which logs registers before the instruction that writes them.
	writesComeFirst bool
}

// core is what the next lines of a core depend on.
type core struct {
	last     uint32 // the encoding of its last instruction
	hasRun   bool
	entering bool               // an exception has been logged since that instruction
	early    []simulator.Record // writes that wait for their instruction, at most one for each bank
}

func (p *parser) Facts() simulator.Facts {
	facts := p.facts
	facts.StackPointerAdvice = "have the model log register writes, as Fast Models does with trace_core_registers"
	return facts
}

var (
	errInstruction = errors.New("an instruction is garbled")
	errRegister    = errors.New("a register's value is garbled")
	errException   = errors.New("an exception is garbled")
	errTime        = errors.New("a time is garbled or too large")
)

// Parse reads one line.
func (p *parser) Parse(line []byte, records []simulator.Record) ([]simulator.Record, error) {
	time, word, rest := cutTime(line)
	if time.unit != noUnit {
		p.now = time
	}
	if len(word) > len("cpu") && string(word[:len("cpu")]) == "cpu" {
		number, digits := simulator.Decimal(word[len("cpu"):])
		if digits != len(word)-len("cpu") {
			return records, nil
		}
		word, rest = simulator.Field(rest)
		if number >= simulator.MaxCores {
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
		return diag.OverLimit("a core's number is too high", simulator.MaxCores, "cores", "trace fewer cores")
	}
	return nil
}

// parseEvent reads "PC [MODE] NUMBER CoreEvent_NAME". Other events are signals and the debugger's.
func (p *parser) parseEvent(text []byte, records []simulator.Record) ([]simulator.Record, error) {
	_, name, isCoreEvent := bytes.Cut(text, []byte(" CoreEvent_"))
	name, _ = simulator.Field(name)
	if !isCoreEvent || string(name) == "ModeChange" || bytes.EqualFold(name, []byte("Reset")) {
		return records, nil
	}
	word, _ := simulator.Field(text)
	pc, ok := address(word)
	if !ok {
		return records, errException
	}
	return p.exception(pc, records), nil
}

// parseEXC reads "[NUMBER] NAME" or "Reset".
func (p *parser) parseEXC(text []byte, records []simulator.Record) []simulator.Record {
	if bytes.Contains(text, []byte("Reset")) {
		return records
	}
	return p.exception(isa.NoAddress, records)
}

func (p *parser) exception(savedPC uint64, records []simulator.Record) []simulator.Record {
	p.cores[p.core].entering = true
	return append(records, simulator.Record{Kind: simulator.Exception, Address: savedPC, Core: p.core})
}
