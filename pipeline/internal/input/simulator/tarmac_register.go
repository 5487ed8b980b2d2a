package simulator

import (
	"bytes"
	"slices"
)

// The stack pointers of A32's modes and of A64's exception levels.
const (
	bankUser = FirstOtherBank + iota
	bankSupervisor
	bankIRQ
	bankFIQ
	bankAbort
	bankUndefined
	bankHypervisor
	bankMonitor
	bankEL0 // those of EL1 to EL3 follow
)

// bankOfMode returns the stack that a mode such as "svc_s" or "EL1h_ns" uses.
func bankOfMode(mode []byte) Bank {
	if len(mode) < 3 {
		return AnyBank
	}
	const lower = 'a' - 'A'
	name := [3]byte{mode[0] | lower, mode[1] | lower, mode[2] | lower}
	switch string(name[:]) {
	case "el0", "el1", "el2", "el3":
		if len(mode) > 3 && mode[3]|lower == 't' {
			return bankEL0
		}
		return bankEL0 + Bank(name[2]-'0')
	case "usr", "sys":
		return bankUser
	case "svc":
		return bankSupervisor
	case "irq":
		return bankIRQ
	case "fiq":
		return bankFIQ
	case "abt":
		return bankAbort
	case "und":
		return bankUndefined
	case "hyp":
		return bankHypervisor
	case "mon":
		return bankMonitor
	}
	return AnyBank
}

// bankNamed returns the stack that a register's suffix names, or a word in brackets beside its value.
func bankNamed(name []byte) Bank {
	name, _, _ = bytes.Cut(name, []byte("_"))
	switch {
	case bytes.EqualFold(name, []byte("main")), bytes.EqualFold(name, []byte("msp")):
		return MainStack
	case bytes.EqualFold(name, []byte("process")), bytes.EqualFold(name, []byte("psp")):
		return ProcessStack
	}
	return bankOfMode(name)
}

// parseRegister reads "NAME [(BANK)] VALUE [(BANK)]".
func (p *tarmacParser) parseRegister(text []byte, records []Record) ([]Record, error) {
	name, text := Field(text)
	var lowered [len("control")]byte
	length := 0
	for ; length < len(name) && name[length] != '_'; length++ {
		if length == len(lowered) {
			return records, nil
		}
		lowered[length] = name[length] | ('a' - 'A')
	}
	suffix := name[min(length+1, len(name)):]
	stem := lowered[:length]
	switch string(stem) {
	case "sp", "r13", "msp", "psp", "control", "vbar", "elr":
	default:
		return records, nil
	}
	written, err := parseValue(text)
	if err != nil || !written.isKnown {
		return records, err
	}
	switch string(stem) {
	case "sp", "r13":
		if len(suffix) > 0 {
			written.bank = bankNamed(suffix)
		}
		return p.stackPointer(written.bank, written.value, records), nil
	case "msp", "psp":
		return p.stackPointer(bankNamed(stem), written.value, records), nil
	case "control":
		return p.control(written.value, records), nil
	case "vbar":
		return p.vectors(written.value, bankOfMode(suffix) >= bankEL0, records), nil
	}
	if p.cores[p.core].entering {
		records = p.exception(written.value, records)
	}
	return records, nil
}

// write is what follows a register's name.
type write struct {
	value   uint64
	isKnown bool // no digit is "x" or "-"
	bank    Bank
}

func parseValue(text []byte) (write, error) {
	written := write{isKnown: true}
	digits := 0
	for word, rest := Field(text); len(word) > 0; word, rest = Field(rest) {
		if isInBrackets(word) {
			written.bank = bankNamed(word[1 : len(word)-1])
			continue
		}
		more, ok := written.addDigits(word)
		if !ok && digits < 8 {
			return written, errTarmacRegister
		}
		if !ok {
			break // a remark follows the value
		}
		digits += more
	}
	if digits == 0 || digits > 16 {
		return written, errTarmacRegister
	}
	return written, nil
}

// addDigits appends a word to the value and returns its number of digits. A word that is no number changes nothing.
func (w *write) addDigits(word []byte) (digits int, ok bool) {
	next := *w
	for len(word) > 0 {
		value, count := Hex(word)
		next.value = next.value<<(4*count) | value
		digits += count
		if count == len(word) {
			break
		}
		switch word[count] {
		case '_', ':':
		case 'x', 'X', '-':
			next.isKnown = false
			digits++
		default:
			return 0, false
		}
		word = word[count+1:]
	}
	*w = next
	return digits, true
}

func (p *tarmacParser) stackPointer(bank Bank, value uint64, records []Record) []Record {
	record := Record{Kind: StackPointer, Address: value, Core: p.core, Bank: bank}
	if !p.writesComeFirst {
		return append(records, record)
	}
	c := &p.cores[p.core]
	c.early = slices.DeleteFunc(c.early, func(r Record) bool { return r.Bank == bank })
	c.early = append(c.early, record)
	return records
}

// control takes a write of Cortex-M's CONTROL. Entry to an exception clears SPSEL as well, which says
// nothing of thread mode, so a clear bit counts only at the start and where the program has written it.
func (p *tarmacParser) control(value uint64, records []Record) []Record {
	const (
		spsel          = 1 << 1
		msrControl     = 0xf3808814
		sourceRegister = 0xf << 16
	)
	record := Record{Kind: SelectStack, Core: p.core, Bank: MainStack}
	switch c := &p.cores[p.core]; {
	case value&spsel != 0:
		record.Bank = ProcessStack
	case c.hasRun && (c.entering || c.last&^sourceRegister != msrControl):
		return records
	}
	return append(records, record)
}

// vectors takes a write of VBAR. Models log a zero for it at reset, whatever code lies there.
func (p *tarmacParser) vectors(base uint64, isA64 bool, records []Record) []Record {
	if base == 0 {
		return records
	}
	first, end, step := uint64(4), uint64(0x20), uint64(4) // A32's first entry is not used
	if isA64 {
		first, end, step = 0, 0x800, 0x80
	}
	for offset := first; offset < end; offset += step {
		records = append(records, Record{Kind: Vector, Address: base + offset, Core: p.core})
	}
	return records
}
