package event

import (
	"math"
	"math/big"
	"math/bits"
	"time"
)

// Unit is what a stream's times count.
type Unit string

// The units.
const (
	Cycles       Unit = "cycles"
	Instructions Unit = "instructions"
	Microseconds Unit = "microseconds"
	Nanoseconds  Unit = "nanoseconds"
	// Samples is the unit of a stream that enters and leaves each sampled stack in
	// turn. Its order and its number of calls mean nothing.
	Samples Unit = "samples"
)

// IsWork reports whether a clock rate turns the unit into time.
func (u Unit) IsWork() bool { return u == Cycles || u == Instructions }

// IsTime reports whether the unit is real time.
func (u Unit) IsTime() bool { return u == Microseconds || u == Nanoseconds }

// Clocks says which of a stream's clocks were measured.
type Clocks uint8

// The choices of clocks.
const (
	BothClocks Clocks = iota
	ThreadOnly        // wall time is the running sum of thread time
	WallOnly          // thread time is the wall time since the thread's first event
)

// The names of the clocks.
const (
	ThreadClock = "thread"
	WallClock   = "wall"
)

// ClockKey is where a file with room for both clocks names the only one that was measured.
const ClockKey = "emutrace-clock"

// Timing describes a stream's clocks. A source sets End last, and the rest
// before its first event.
type Timing struct {
	Unit       Unit
	Clocks     Clocks
	Date       time.Time // when recording began, if known
	Start, End uint64    // wall times
	// LeastEnd is a wall time that End is known to reach.
	LeastEnd uint64
	// SideBySide means that cores run threads at the same wall time. A source may set it as late as the
	// second core's first event, so an output must not look before it is closed.
	SideBySide bool
}

// HasDate reports whether Date is a real date, and not unset or counted from a boot.
func (t *Timing) HasDate() bool { return t.Date.Year() > 1990 && t.Date.Year() < 2200 }

// Rate is an exact ratio: so many cycles make so many ticks.
type Rate struct{ Cycles, Per uint64 }

// MicrosecondsAt returns the rate whose tick is a microsecond.
func MicrosecondsAt(megahertz float64) Rate {
	rate := big.NewRat(int64(math.Round(megahertz*1e6)), 1e6)
	return Rate{rate.Num().Uint64(), rate.Denom().Uint64()}
}

// Ticks returns the whole ticks in a number of cycles.
func (r Rate) Ticks(cycles uint64) uint64 {
	if r.Cycles == r.Per {
		return cycles
	}
	high, low := bits.Mul64(cycles, r.Per)
	if high >= r.Cycles {
		return math.MaxUint64
	}
	ticks, _ := bits.Div64(high, low, r.Cycles)
	return ticks
}

// Nanoseconds returns the rate whose tick is a nanosecond. If the unit needs a
// clock rate and that is 0, a tick is the unit itself, and isReal is false.
func (t *Timing) Nanoseconds(megahertz float64) (rate Rate, isReal bool) {
	switch {
	case t.Unit == Microseconds:
		return Rate{1, 1000}, true
	case t.Unit == Nanoseconds:
		return Rate{1, 1}, true
	case megahertz == 0:
		return Rate{1, 1}, false
	}
	rate = MicrosecondsAt(megahertz)
	rate.Per *= 1000
	return rate, true
}
