package tracefile

import (
	"cmp"
	"math/big"
	"strings"

	"emutrace/pipeline/internal/event"
)

// Several viewers read times as signed.
const tickLimit = 1 << 31

const nanosecondsPerMicrosecond = 1000

// tick is the length of a file's unit of time: the rate's tick, times scale.
type tick struct {
	rate  event.Rate
	scale uint64 // a power of ten
}

// newTick returns one cycle, or one microsecond at a clock rate.
func newTick(megahertz float64) tick { return tick{event.MicrosecondsAt(cmp.Or(megahertz, 1)), 1} }

// stated returns the tick as the key gives it, which for real time is in microseconds.
func (t tick) stated(unit event.Unit) tick {
	if unit == event.Nanoseconds {
		t.rate.Per *= nanosecondsPerMicrosecond
	}
	return t
}

func (t tick) isOne() bool { return t == tick{event.Rate{Cycles: 1, Per: 1}, 1} }

// count returns the whole ticks in a time. Dividing by the scale last makes it
// equal to rescaling counts that were made with a smaller one.
func (t tick) count(time uint64) uint64 {
	if t.rate.Cycles != t.rate.Per { // spares the hot loop a call
		time = t.rate.Ticks(time)
	}
	if t.scale == 1 {
		return time
	}
	return time / t.scale
}

// fit lengthens the tick until a time fits, and returns by what factor.
func (t *tick) fit(time uint64) (factor uint64) {
	for factor = 1; t.count(time) >= tickLimit; factor *= 10 {
		t.scale *= 10
	}
	return factor
}

func (t tick) String() string {
	length := big.NewRat(int64(t.rate.Cycles), int64(t.rate.Per))
	length.Mul(length, new(big.Rat).SetUint64(t.scale))
	return strings.TrimSuffix(strings.TrimRight(length.FloatString(6), "0"), ".")
}
