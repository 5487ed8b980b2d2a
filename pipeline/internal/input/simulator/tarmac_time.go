package simulator

import (
	"math/bits"

	"emutrace/pipeline/internal/event"
)

// unit is that of a time in the trace.
type unit uint8

const (
	noUnit unit = iota
	cycles
	picoseconds
	nanoseconds
	microseconds
)

// stamp is a time as a line gives it.
type stamp struct {
	whole       uint64
	thousandths uint32
	unit        unit
	isGiven     bool
	isTooLong   bool
}

func unitOf(word []byte) unit {
	switch string(word) {
	case "clk", "cyc", "tic", "cs": // cs goes up by about one with each instruction, so it is no centisecond
		return cycles
	case "ps":
		return picoseconds
	case "ns":
		return nanoseconds
	case "us":
		return microseconds
	}
	return noUnit
}

// cutTarmacTime returns a line's time, if it has one, then the next word, and what follows that.
func cutTarmacTime(line []byte) (time stamp, word, rest []byte) {
	const mostDigits = 19
	line = tarmacSkipBlanks(line)
	end := 0
	for ; end < len(line) && line[end]-'0' <= 9; end++ {
		time.whole = 10*time.whole + uint64(line[end]-'0')
	}
	time.isGiven = end > 0
	time.isTooLong = end > mostDigits
	if time.isGiven && end < len(line) && line[end] == '.' {
		end++
		for weight := uint32(100); end < len(line) && line[end]-'0' <= 9; end++ {
			time.thousandths += weight * uint32(line[end]-'0')
			weight /= 10
		}
	}
	word, rest = Field(line[end:])
	if time.isGiven {
		time.unit = unitOf(word)
	}
	if time.unit != noUnit {
		word, rest = Field(rest)
	}
	return time, word, rest
}

// tarmacSkipBlanks passes over an indent, which in the ES dialect is a quarter of the file.
func tarmacSkipBlanks(text []byte) []byte {
	for len(text) >= 4 && string(text[:4]) == "    " {
		text = text[4:]
	}
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// ticks returns the time in cycles or in nanoseconds.
func (s stamp) ticks() (ticks uint64, ok bool) {
	switch s.unit {
	case picoseconds:
		return s.whole / 1000, !s.isTooLong
	case microseconds:
		high, low := bits.Mul64(s.whole, 1000)
		ticks, carry := bits.Add64(low, uint64(s.thousandths), 0)
		return ticks, !s.isTooLong && high == 0 && carry == 0
	default:
		return s.whole, !s.isTooLong
	}
}

// tickUnit returns the unit of ticks.
func (s stamp) tickUnit() event.Unit {
	switch {
	case !s.isGiven:
		return ""
	case s.unit == noUnit || s.unit == cycles:
		return event.Cycles
	}
	return event.Nanoseconds
}
