package simulator

import (
	"fmt"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/words"
)

// clock turns the times of a core's records into ones that never go back.
type clock struct {
	offset   uint64 // that is added since the trace's clock last started again
	tick     uint64 // the shortest time that an instruction has taken; 0 until one has
	restarts int
	// The first restart, on the trace's own clock.
	wentBackFrom, wentBackTo uint64
}

// advanceClock moves a core's time on to that of the instruction at an index of the window.
func (r *run) advanceClock(c *core, index int) {
	record := &r.window.records[index]
	time := record.Time + c.offset
	switch {
	case time > c.time:
		if step := time - c.time; c.last != nil && (c.tick == 0 || step < c.tick) {
			c.tick = step
		}
		c.time = time
	case time < c.time && c.last != nil && !r.catchesUp(c, index):
		if c.restarts == 0 {
			c.wentBackFrom, c.wentBackTo = c.time, record.Time
		}
		c.restarts++
		c.time += max(c.tick, 1)
		c.offset = c.time - record.Time
	}
}

// catchesUp tells times that are a little out of order, as a pipeline retires them, from a clock that has started
// again after a reset, a checkpoint or an overflow.
func (r *run) catchesUp(c *core, index int) bool {
	const instructions = 8
	records := r.window.records
	seen := 0
	for _, record := range records[index:min(len(records), index+lookAhead)] {
		if record.Kind != Instruction || record.Core != records[index].Core {
			continue
		}
		if record.Time+c.offset >= c.time {
			return true
		}
		seen++
		if seen > instructions {
			break
		}
	}
	return false
}

func (r *run) noteRestarts() {
	for _, c := range r.cores {
		if c != nil && c.restarts > 0 {
			r.in.Table.Outcome.Qualify(ending.ClockRestart, fmt.Sprintf(
				"the trace's clock went back %s, first from %s to %s, and was carried on from where it was",
				words.Count(c.restarts, "time"), words.Number(c.wentBackFrom), words.Number(c.wentBackTo)))
			return
		}
	}
}
