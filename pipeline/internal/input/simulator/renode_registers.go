package simulator

import (
	"bytes"
	"errors"
	"slices"
)

// dump is what matters of the registers that TrackRegisters logs before or after an instruction.
type dump struct {
	sp, other       uint64 // the stack pointer in use, and Cortex-M's other one
	hasSP, hasOther bool
	isBanked        bool // so that sp alone does not tell tasks apart
}

// set takes a register by its aliases, as Renode joins them.
func (d *dump) set(name []byte, value uint64) {
	switch string(name) {
	case "SP", "SP / X2", "SP / R13":
		d.sp = value
		d.hasSP = true
		d.isBanked = string(name) == "SP / R13"
	case "OtherSP":
		d.other = value
		d.hasOther = true
	}
}

var errRegisters = errors.New("a stack pointer's value is garbled")

// parseDump reads "NAME: 0xVALUE | NAME: 0xVALUE".
func parseDump(text []byte) (dump, error) {
	var d dump
	for at := 0; ; {
		found := bytes.Index(text[at:], []byte("SP"))
		if found < 0 {
			return d, nil
		}
		start := bytes.LastIndexByte(text[:at+found], '|') + 1
		name, rest, _ := bytes.Cut(text[start:], []byte(": 0x"))
		value, digits := Hex(rest)
		if digits == 0 || digits < len(rest) && rest[digits] > ' ' {
			return d, errRegisters
		}
		d.set(bytes.TrimSpace(name), value)
		at = max(len(text)-len(rest), at+found+1)
	}
}

// registers turns dumps into records of the stack pointers that have changed.
type registers struct {
	last      dump
	onProcess bool // Cortex-M starts on the main stack
}

// givesStack reports whether the trace has stack pointers, which make its memory accesses needless.
func (r *registers) givesStack() bool { return r.last.hasSP }

// add appends a dump's records. One from before an instruction is logged after it, and is moved to its place.
func (r *registers) add(d dump, isBefore bool, records []Record) []Record {
	if !d.hasSP || d.isBanked && !d.hasOther || d == r.last {
		return records
	}
	known := len(records)
	if d.hasOther {
		records = r.addBanks(d, records)
	} else {
		records = append(records, Record{Kind: StackPointer, Address: d.sp})
	}
	r.last = d
	if isBefore && known > 0 && records[known-1].Kind == Instruction {
		instruction := records[known-1]
		records = append(slices.Delete(records, known-1, known), instruction)
	}
	return records
}

// addBanks names Cortex-M's two stack pointers. They have changed places if each lies nearer to the other's last value.
func (r *registers) addBanks(d dump, records []Record) []Record {
	last := r.last
	kept := distance(d.sp, last.sp) + distance(d.other, last.other)
	hasSwapped := last.hasSP && distance(d.sp, last.other)+distance(d.other, last.sp) < kept
	if hasSwapped {
		r.onProcess = r.isProcessAfterSwap(d)
	}
	inUse, other := MainStack, ProcessStack
	if r.onProcess {
		inUse, other = other, inUse
	}
	if hasSwapped || d.sp != last.sp {
		records = append(records, Record{Kind: StackPointer, Bank: inUse, Address: d.sp})
	}
	if hasSwapped || d.other != last.other {
		records = append(records, Record{Kind: StackPointer, Bank: other, Address: d.other})
	}
	if hasSwapped && r.onProcess {
		records = append(records, Record{Kind: SelectStack, Bank: inUse})
	}
	return records
}

// isProcessAfterSwap goes by the frame that an exception pushes or pops, as a swap of equal values goes unseen.
func (r *registers) isProcessAfterSwap(d dump) bool {
	const exceptionFrame = 32
	switch {
	case d.other+exceptionFrame <= r.last.sp:
		return false
	case d.sp >= r.last.other+exceptionFrame:
		return true
	}
	return !r.onProcess
}

func distance(a, b uint64) uint64 { return max(a, b) - min(a, b) }
