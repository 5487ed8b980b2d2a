package words

import "strconv"

// nanosecondsIn has the units of real time.
var nanosecondsIn = map[string]float64{"microseconds": 1e3, "nanoseconds": 1}

// Time writes real time to three digits, as in "6.37 s", and any other unit as in "1,024 cycles".
func Time[U ~string](ticks uint64, unit U) string {
	if nanosecondsIn[string(unit)] == 0 {
		return Number(ticks) + " " + string(unit)
	}
	return TimeCell(ticks, unit)
}

// TimeCell is [Time] for a table, whose heading names any unit that is not real time.
func TimeCell[U ~string](ticks uint64, unit U) string {
	length := float64(ticks) * nanosecondsIn[string(unit)]
	if length == 0 {
		return Number(ticks)
	}
	for _, name := range []string{"ns", "us", "ms", "s"} {
		if length < 999.5 {
			return strconv.FormatFloat(length, 'g', 3, 64) + " " + name
		}
		length /= 1000
	}
	return Number(uint64(length*1000+0.5)) + " s"
}
