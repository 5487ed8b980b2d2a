package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/option"
)

// checkClock returns sink behind the filter that refuses a clock which the trace lacks.
func (j *Job) checkClock(sink event.Sink) event.Sink {
	return &filter.Prelude{Sink: sink, Begin: func() error {
		j.emulated = j.Kind.HasInstructions() || j.Table.Unit.IsWork()
		switch {
		case j.Settings.Clock == option.WallClock && j.Table.Clocks == event.ThreadOnly:
			return errors.New("it has no wall clock, only thread time; leave out --clock wall")
		case j.Settings.Clock == option.ThreadClock && j.Table.Clocks == event.WallOnly:
			return errors.New("it has only a wall clock; leave out --clock thread")
		}
		return nil
	}}
}

// Waited returns the wall time in the last stream's calls if that showed thread time and its threads mostly
// waited, and else 0.
func (j *Job) Waited() uint64 {
	if j.Table.Clocks != event.BothClocks || j.Table.SumsWall {
		return 0
	}
	available := j.tally.Wall
	if j.emulated {
		// A guest's threads always wait for each other, so it counts only that none of them ran.
		available = min(available, j.Summary().Duration)
	}
	if j.tally.Time >= available/2 {
		return 0
	}
	return j.tally.Wall
}

// ticks returns a flag's time in the table's unit.
func (s Settings) ticks(table *event.Table, flag string, ticks uint64, length time.Duration) (uint64, error) {
	if length == 0 {
		return ticks, nil
	}
	rate := table.Unit.Nanoseconds(s.CPUMHz)
	if !rate.Unit.IsTime() {
		return 0, fmt.Errorf("it counts %s, not the real time of %s %v; give a number of %[1]s, "+
			"or a clock rate to a command that takes --cpu-mhz", table.Unit, flag, length)
	}
	return event.Rate{Cycles: rate.Per, Per: rate.Cycles}.Ticks(uint64(length)), nil
}

func (s Settings) window(sink event.Sink, table *event.Table) event.Sink {
	window := filter.NewWindow(sink, table, s.From, cmp.Or(s.To, math.MaxUint64))
	return &filter.Prelude{Sink: window, Begin: func() error {
		from, fromErr := s.ticks(table, "--from", s.From, s.FromTime)
		to, toErr := s.ticks(table, "--to", cmp.Or(s.To, math.MaxUint64), s.ToTime)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		if to <= from && to != math.MaxUint64 {
			return fmt.Errorf("--to is not after --from: in %s they are %d and %d", table.Unit, to, from)
		}
		window.SetEdges(from, to)
		return nil
	}}
}

func (s Settings) dropBrief(sink event.Sink, table *event.Table) event.Sink {
	drop := filter.NewDropBrief(sink, s.MinDuration)
	return &filter.Prelude{Sink: drop, Begin: func() error {
		shortest, err := s.ticks(table, "--min-duration", s.MinDuration, s.MinTime)
		drop.SetShortest(shortest)
		return err
	}}
}
