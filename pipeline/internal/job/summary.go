package job

import (
	"cmp"
	"fmt"
	"math"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/words"
)

// Summary describes the calls that a job found.
type Summary struct {
	Threads  int    `json:"threads"`
	Methods  int    `json:"methods"`
	Calls    uint64 `json:"calls"`    // 0 for samples
	Duration uint64 `json:"duration"` // wall time, in Unit
	Time     uint64 `json:"time"`     // the time inside calls, on Clock and in Unit
	Unit     string `json:"unit"`     // "cycles", "instructions", "microseconds", "nanoseconds" or "samples"
	Clock    string `json:"clock"`    // "thread" or "wall"
	// UnnamedPercent is the share of Time spent in code that has no name.
	UnnamedPercent float64 `json:"unnamed_percent"`
	// LoadPercent is how much of the whole run firmware was not idle. It is 0 if that is not known.
	LoadPercent float64 `json:"load_percent,omitempty"`
	// Ending says how the run ended, and what qualifies its figures.
	Ending ending.Ending `json:"ending,omitzero"`
	// Partial says why the trace lacks a part of its run. It is "" for a whole trace.
	Partial  string   `json:"partial,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	// Outputs lists what a conversion has written.
	Outputs []string `json:"-"`

	length   string // Duration in words, where those are finer than its unit
	oneClock bool   // it is of an output that shows only Clock
}

// String returns the summary as one line, without the warnings.
func (s Summary) String() string {
	of := words.Count(s.Methods, "function") + " on " + words.Count(s.Threads, "thread")
	if IsSampled(s) {
		return words.Count(s.Time, "sample") + " of " + of
	}
	length := cmp.Or(s.length, words.Time(s.Duration, s.Unit))
	line := fmt.Sprintf("%s of %s, over %s", words.Count(s.Calls, "call"), of, length)
	if s.Ending.Find(ending.InlinedCalls) != nil {
		line = "about " + line
	}
	if s.oneClock {
		line += "; it shows " + s.Clock + " time"
	}
	return line
}

// IsSampled reports whether a summary counts samples. It is no method, as that would be public.
func IsSampled(s Summary) bool { return s.Unit == string(event.Samples) }

// AtClockRate returns the summary with cycles or instructions as microseconds, unless the rate is 0.
func AtClockRate(s Summary, megahertz float64) Summary {
	unit := event.Unit(s.Unit)
	fine := unit.Nanoseconds(megahertz)
	s.length = cmp.Or(s.length, words.Time(fine.Round(s.Duration), fine.Unit))
	scale := unit.Microseconds(megahertz)
	s.Duration = scale.Round(s.Duration)
	s.Time = scale.Round(s.Time)
	s.Unit = string(scale.Unit)
	return s
}

// Summary describes the last stream, in its own ticks.
func (j *Job) Summary() Summary {
	t := &j.tally
	end := j.Table.Outcome.Ending()
	summary := Summary{
		Threads: t.Threads, Methods: t.Methods, Calls: t.Calls, Time: t.Time,
		Duration: max(j.Table.End, j.Table.Start) - j.Table.Start, Unit: string(j.Table.Unit),
		UnnamedPercent: words.Percent(t.Unnamed, t.Time), Warnings: j.Table.Warnings(),
		Ending: end, Partial: end.Partial(), Clock: j.Table.Clock(), LoadPercent: math.Round(100*j.Table.LoadPercent) / 100,
	}
	if IsSampled(summary) {
		summary.Calls = 0
	}
	return summary
}
