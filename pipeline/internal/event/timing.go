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
	ThreadClock    = "thread"
	WallClock      = "wall"
	BothClocksName = "both"
)

// ClockKey is where a file names the clocks that it has, if they are not the usual ones of its format.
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
	// Resolution is the length of the ticks to which a stored trace's times were rounded, or 0 if they are exact.
	Resolution uint64
	// IsSummed means that the stream has each path of calls in turn, so that its order means nothing.
	IsSummed bool
	// Sample says what one stands for, if the unit is samples and that is known.
	Sample string
	// SideBySide means that cores run threads at the same wall time. A source may set it as late as the
	// second core's first event, so an output must not look before it is closed.
	SideBySide bool
	// LoadPercent is how much of the whole run firmware was not idle, or 0 if unknown. It is set as the stream closes.
	LoadPercent float64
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

// Round is Ticks for the nearest whole number.
func (r Rate) Round(cycles uint64) uint64 {
	ticks := r.Ticks(cycles)
	// The product may wrap, but what is left over does not.
	if left := cycles*r.Per - ticks*r.Cycles; left >= r.Cycles-left && ticks < math.MaxUint64 {
		ticks++
	}
	return ticks
}

// Scale turns a stream's ticks into the unit that an output shows. All sums are made before it applies.
type Scale struct {
	Rate
	Unit Unit
}

// Microseconds returns the scale that gives cycles or instructions as microseconds at a clock rate.
// If that is 0, or the unit is another, the scale changes nothing.
func (u Unit) Microseconds(megahertz float64) Scale {
	if megahertz == 0 || !u.IsWork() {
		return Scale{Rate{1, 1}, u}
	}
	return Scale{MicrosecondsAt(megahertz), Microseconds}
}

// Nanoseconds is [Unit.Microseconds] for nanoseconds, into which it also turns microseconds.
func (u Unit) Nanoseconds(megahertz float64) Scale {
	scale := u.Microseconds(megahertz)
	if scale.Unit == Microseconds {
		scale.Per *= 1000
		scale.Unit = Nanoseconds
	}
	return scale
}
