package simulator

import (
	"bytes"

	"emutrace/pipeline/internal/isa"
)

// startsAsInstruction says whether the words after a line's type are a record's, and not prose.
func startsAsInstruction(text []byte) bool {
	word, _ := Field(text)
	_, isAddress := address(word)
	return isAddress || len(word) > 0 && word[0] == '(' || string(word) == "EXC"
}

// parseIT reads "[(COUNT)] PC ENCODING [SET [MODE] [:]] ..." or "(PC) ENCODING SET ...".
func (p *tarmacParser) parseIT(text []byte, records []Record) ([]Record, error) {
	var brackets []byte
	pc, text := Field(text)
	if isInBrackets(pc) {
		brackets = pc[1 : len(pc)-1]
		pc, text = Field(text)
	}
	encoding, text := Field(text)
	if brackets == nil {
		return p.parseBare(pc, encoding, text, records)
	}
	set := setOf(encoding)
	if set != AnySet {
		pc, encoding = brackets, pc
	} else {
		var word []byte
		word, text = Field(text)
		set = setOf(word)
	}
	mode, text := Field(text)
	if string(mode) == ":" && bytes.IndexByte(brackets, ':') >= 0 {
		p.writesComeFirst = true
	}
	if len(mode) > 0 && mode[len(mode)-1] != ':' && !bytes.HasPrefix(tarmacSkipBlanks(text), []byte(":")) {
		mode = nil // it is the mnemonic
	}
	return p.instruction(pc, encoding, set, mode, records)
}

// parseBare takes a line without brackets. If it gives no set, it is of a Cortex-M0 or M0+.
func (p *tarmacParser) parseBare(pc, encoding, text []byte, records []Record) ([]Record, error) {
	word, text := Field(text)
	set := setOf(word)
	if set == AnySet {
		return p.instruction(pc, encoding, Thumb, nil, records)
	}
	mode, _ := Field(text)
	return p.instruction(pc, encoding, set, mode, records)
}

// parseES reads "(PC:ENCODING) SET MODE: ...", "EXC ..." or "Reset".
func (p *tarmacParser) parseES(text []byte, records []Record) ([]Record, error) {
	word, text := Field(text)
	switch {
	case string(word) == "EXC":
		return p.parseEXC(text, records), nil
	case string(word) == "Reset":
		return records, nil
	case !isInBrackets(word):
		return records, errTarmacInstruction
	}
	colon := bytes.LastIndexByte(word, ':')
	if colon < 0 {
		return records, errTarmacInstruction
	}
	set, text := Field(text)
	mode, _ := Field(text)
	return p.instruction(word[1:colon], word[colon+1:len(word)-1], setOf(set), mode, records)
}

func (p *tarmacParser) instruction(
	pcWord, encoding []byte, set Set, mode []byte, records []Record,
) ([]Record, error) {
	pc, hasPC := address(pcWord)
	if !hasPC || set == AnySet {
		return records, errTarmacInstruction
	}
	value, digits := Hex(encoding)
	if digits == 0 && (string(encoding) == "--------" || string(encoding) == "----") {
		return p.exception(pc, records), nil // the fetch has failed, so nothing has run
	}
	if digits != len(encoding) || digits != 8 && (digits != 4 || set != Thumb) {
		return records, errTarmacInstruction
	}
	time, ok := p.now.ticks()
	if !ok {
		return records, errTime
	}
	size := uint8(4)
	if set == Thumb && value <= 0xffff {
		size = 2
	}
	if !p.facts.KnowsProcessor || set == A64 && p.facts.Processor != isa.AArch64 {
		p.facts.Processor = tarmacProcessor(set, mode)
		p.facts.KnowsProcessor = true
	}
	if p.facts.Unit == "" {
		p.facts.Unit = p.now.tickUnit()
	}
	records = append(records, Record{
		Address: pc, Time: time, Value: uint32(value), Core: p.core, Size: size, Set: set, Bank: bankOfMode(mode),
	})
	c := &p.cores[p.core]
	c.last = uint32(value)
	c.hasRun = true
	c.entering = false
	if len(c.early) > 0 {
		records = append(records, c.early...)
		c.early = c.early[:0]
	}
	return records, nil
}

func tarmacProcessor(set Set, mode []byte) isa.Set {
	hasModeOfCortexM := len(mode) == 0 || bytes.HasPrefix(mode, []byte("thr")) || bytes.HasPrefix(mode, []byte("h")) &&
		!bytes.HasPrefix(mode, []byte("hyp"))
	switch {
	case set == A64:
		return isa.AArch64
	case set == Thumb && hasModeOfCortexM:
		return isa.CortexM
	}
	return isa.ARM
}

func setOf(word []byte) Set {
	switch string(word) {
	case "A":
		return A32
	case "T", "T16", "T32":
		return Thumb
	case "O":
		return A64
	}
	return AnySet
}

// address reads a virtual address, which physical ones may follow after a colon.
func address(word []byte) (value uint64, ok bool) {
	value, digits := Hex(word)
	return value, digits >= 8 && (digits == len(word) || word[digits] == ':')
}

func isInBrackets(word []byte) bool {
	return len(word) > 2 && word[0] == '(' && word[len(word)-1] == ')'
}
