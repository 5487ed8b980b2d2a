package simulator

import (
	"bytes"
	"errors"
	"regexp"

	"emutrace/symbols/text"
)

// form is one of the text formats. Opcode cannot be told from PC by a line.
type form uint8

const (
	noForm form = iota
	pcOnly
	pcAndOpcode
	disassembly
)

type renodeTextParser struct {
	form      form // of the first instruction, and so of all
	guess     guess
	registers registers
	gaps      int
	firstGap  uint64
}

func (p *renodeTextParser) Facts() Facts {
	facts := Facts{StackPointerAdvice: stackPointerAdvice}
	facts.Processor, facts.KnowsProcessor = p.guess.processor()
	return facts
}

var (
	errRenodeInstruction = errors.New("an instruction is garbled")
	errAccess            = errors.New("a memory access is garbled")
)

func (p *renodeTextParser) Parse(line []byte, records []Record) ([]Record, error) {
	if bytes.HasPrefix(line, []byte("0x")) {
		// Filling a record in place is measurably faster than copying one.
		last := len(records)
		records = append(records, Record{})
		if err := p.readInstruction(line, &records[last]); err != nil {
			return records[:last], err
		}
		return records, nil
	}
	if rest, found := bytes.CutPrefix(line, []byte("Memory")); found && !p.registers.givesStack() {
		return access(rest, records)
	}
	if isBefore := bytes.HasPrefix(line, []byte(" Pre: ")); isBefore || bytes.HasPrefix(line, []byte("Post: ")) {
		d, err := parseDump(line[len("Post: "):])
		if err != nil {
			return records, err
		}
		return p.registers.add(d, isBefore, records), nil
	}
	if rest, found := bytes.CutPrefix(line, []byte("Couldn't disassemble opcode at PC 0x")); found {
		if p.gaps == 0 {
			p.firstGap, _ = Hex(rest)
		}
		p.gaps++
	} else if !bytes.HasPrefix(line, []byte("Memory")) && strayInstruction.Match(line) {
		return records, errStrayStart
	}
	return records, nil
}

var strayInstruction = regexp.MustCompile(`^.{1,12}0x[0-9A-F]`)

func (p *renodeTextParser) readInstruction(line []byte, record *Record) error {
	form := renodeInstruction(line, record)
	if form != pcOnly { // that has no room for a second record
		if err := text.CheckSingle(line, ":  "); err != nil {
			return err
		}
	}
	if form == noForm || form != p.form && p.form != noForm {
		return errRenodeInstruction
	}
	p.form = form
	if p.guess.wantsMore() {
		p.guess.add(*record)
	}
	return nil
}

// renodeInstruction reads "0xPC", "0xPC: 0xENCODING" or "0xPC:   ENCODING  DISASSEMBLY".
func renodeInstruction(line []byte, record *Record) form {
	pc, digits := Hex(line[len("0x"):])
	record.Address = pc
	rest := line[len("0x")+digits:]
	switch {
	case digits == 0:
		return noForm
	case isBlank(rest):
		return pcOnly
	case rest[0] != ':':
		return noForm
	}
	rest = rest[1:]
	for len(rest) > 0 && rest[0] <= ' ' {
		rest = rest[1:]
	}
	rest, isPrefixed := bytes.CutPrefix(rest, []byte("0x"))
	value, digits := Hex(rest)
	rest = rest[digits:]
	record.Value = uint32(value)
	record.Size = uint8(digits / 2)
	switch {
	case digits != 4 && digits != 8:
		return noForm
	case isPrefixed && isBlank(rest):
		return pcAndOpcode
	case !isPrefixed && len(rest) > 0 && rest[0] <= ' ':
		return disassembly
	}
	return noForm
}

func isBlank(text []byte) bool {
	for _, c := range text {
		if c > ' ' {
			return false
		}
	}
	return true
}

// access reads what follows "Memory" in "MemoryIOWrite with address 0xVIRTUAL => 0xPHYSICAL, value 0xVALUE".
func access(text []byte, records []Record) ([]Record, error) {
	text = bytes.TrimPrefix(text, []byte("IO"))
	rest, found := bytes.CutPrefix(text, []byte("Read with address "))
	if !found {
		rest, found = bytes.CutPrefix(text, []byte("Write with address "))
	}
	if !found {
		return records, nil
	}
	rest, isPrefixed := bytes.CutPrefix(rest, []byte("0x"))
	address, digits := Hex(rest)
	if !isPrefixed || digits == 0 || digits < len(rest) && rest[digits] != ',' && rest[digits] != ' ' {
		return records, errAccess
	}
	return append(records, Record{Kind: Access, Address: address}), nil
}

// recognizeRenodeText wants more than the look of a line, which any list of numbers may have: the addresses must go on
// as a program's do.
func recognizeRenodeText(head []byte) bool {
	var instructions, inSequence, encodings int
	var last Record
	var lastForm form
	var asOpcodes guess
	for line := range bytes.Lines(head) {
		if !bytes.HasPrefix(line, []byte("0x")) {
			continue
		}
		var record Record
		form := renodeInstruction(line, &record)
		if form == noForm {
			continue
		}
		instructions++
		if form == lastForm && follows(last, record) {
			inSequence++
		}
		if digits := len(bytes.TrimSpace(line)) - len("0x"); form == pcOnly && (digits == 4 || digits == 8) {
			asOpcodes.add(Record{Value: uint32(record.Address), Size: uint8(digits / 2)})
			encodings++
		}
		last = record
		lastForm = form
	}
	if lastForm != pcOnly && inSequence > 0 {
		return true
	}
	const fewestSteps = 4
	_, areOpcodes := asOpcodes.processor()
	return inSequence >= fewestSteps && 3*inSequence >= instructions && !hasLowerCase(head) ||
		areOpcodes && encodings >= instructions-1 && asOpcodes.hasReturns()
}

func follows(last, next Record) bool {
	step := next.Address - last.Address
	if last.Size == 0 {
		return next.Address%2 == 0 && (step == 2 || step == 4)
	}
	return step == uint64(last.Size)
}

// hasLowerCase reports whether a list has a number in lower case, which Renode does not write.
func hasLowerCase(head []byte) bool {
	for line := range bytes.Lines(head) {
		if digits, found := bytes.CutPrefix(bytes.TrimSpace(line), []byte("0x")); found {
			if _, count := Hex(digits); count == len(digits) && bytes.ContainsAny(digits, "abcdef") {
				return true
			}
		}
	}
	return false
}
