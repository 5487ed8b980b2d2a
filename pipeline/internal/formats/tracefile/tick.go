package tracefile

import (
	"math"
	"math/big"
	"math/bits"
	"strings"
)

// Several viewers read times as signed.
const tickLimit = 1 << 31

// tick is the length of a file's unit of time: cycles/ticks of the stream's
// units, times scale.
type tick struct {
	cycles, ticks uint64
	scale         uint64 // a power of ten
}

// newTick returns one cycle, or one microsecond at a clock rate.
func newTick(megahertz float64) tick {
	if megahertz == 0 {
		return tick{1, 1, 1}
	}
	rate := big.NewRat(int64(math.Round(megahertz*1e6)), 1e6)
	return tick{rate.Num().Uint64(), rate.Denom().Uint64(), 1}
}

func (t tick) isOne() bool { return t.cycles == 1 && t.ticks == 1 && t.scale == 1 }

// count returns the whole ticks in a time. Dividing by the scale last makes it
// equal to rescaling counts that were made with a smaller one.
func (t tick) count(time uint64) uint64 {
	if t.cycles != t.ticks {
		high, low := bits.Mul64(time, t.ticks)
		time, _ = bits.Div64(min(high, t.cycles-1), low, t.cycles)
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
	length := new(big.Rat).Mul(big.NewRat(int64(t.cycles), int64(t.ticks)), new(big.Rat).SetUint64(t.scale))
	return strings.TrimSuffix(strings.TrimRight(length.FloatString(6), "0"), ".")
}
