package job

import (
	"fmt"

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
	// Partial says why the trace lacks a part of its run. It is "" for a whole trace.
	Partial  string   `json:"partial,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	oneClock bool // it is of an output that shows only Clock
}

// String returns the summary as one line, without the warnings.
func (s Summary) String() string {
	of := words.Count(s.Methods, "method") + " on " + words.Count(s.Threads, "thread")
	if IsSampled(s) {
		return words.Count(s.Time, "sample") + " of " + of
	}
	line := fmt.Sprintf("%s of %s, over %s", words.Count(s.Calls, "call"), of, words.Time(s.Duration, s.Unit))
	if s.oneClock {
		line += "; it shows " + s.Clock + " time"
	}
	return line
}

// IsSampled reports whether a summary counts samples. It is no method, as that would be public.
func IsSampled(s Summary) bool { return s.Unit == string(event.Samples) }

// Summary describes the last stream.
func (j *Job) Summary() Summary {
	t := &j.tally
	summary := Summary{
		Threads: t.Threads, Methods: t.Methods, Calls: t.Calls, Time: t.Time,
		Duration: max(j.Table.End, j.Table.Start) - j.Table.Start, Unit: string(j.Table.Unit),
		UnnamedPercent: words.Percent(t.Unnamed, t.Time), Warnings: j.Table.Warnings(),
		Partial: j.Table.Partial(), Clock: j.Table.Clock(),
	}
	if IsSampled(summary) {
		summary.Calls = 0
	}
	return summary
}
