// Package job is what all commands share. It opens an input, streams it through the
// filters, and guards the output, which appears whole and never replaces an input.
// It knows no particular source or format: its caller passes them in.
package job

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// Settings say how a trace is read. They have been checked, and their defaults are filled in.
type Settings struct {
	option.Options
	Kinds   Kinds
	Sharing symbolize.Sharing
	Lines   bool // the sink wants Run events
	// FocusMayMiss is for a comparison that says itself which function is missing.
	FocusMayMiss bool
}

// Job is one opened trace, with its symbols.
type Job struct {
	*input.Input
	Name     string // what messages call it
	Kind     *input.Kind
	Source   input.Source
	Settings Settings
	// Loss is the limit or the damage at which a live run lost some of its calls. The rest is written all the same.
	Loss error

	tally    filter.Tally // of the last stream
	copies   []execution.Sink
	rescue   *rescue        // its run is the last of the copies; nil if there is none
	lender   profile.Lender // of the stream that is being read, or nil
	emulated bool           // its times were not measured on a device
}

// New returns a job for a source of a known kind. Of in, it needs only the Library, and
// the Trace and Container if the source is stored. It fills in the rest that is not set.
func New(name string, kind *input.Kind, in input.Input, s Settings) *Job {
	in.Table = cmp.Or(in.Table, new(event.Table))
	in.Symbols = s.Symbols
	in.Salvage = s.Salvage
	in.SpoolDir = s.SpoolDir
	in.CountInstructions = s.Ticks == option.InstructionTicks
	in.NoNative, in.NoJava = s.skipsNative(), s.noJava()
	in.Progress = s.Progress
	j := &Job{Input: &in, Name: name, Kind: kind, Settings: s}
	j.Source = rebuilder{j}
	if kind.Open != nil {
		j.Source = kind.Open(&in)
	}
	return j
}

// Close releases the input and the symbols.
func (j *Job) Close() {
	if j.Container != nil {
		j.Container.Close()
	}
	j.Library.Close()
}

// NoTimeline is the error for asking of samples what only a timeline has.
func NoTimeline(asker string) error {
	return fmt.Errorf("it holds samples or sums, not the timeline that %s needs; "+
		"those can become a report, html, pprof, folded or speedscope", asker)
}

// Profile sums the job's stream, in its own ticks.
func (j *Job) Profile(ctx context.Context) (*profile.Profile, error) {
	builder := profile.NewBuilder(j.Table)
	return &builder.Profile, j.Stream(ctx, profile.Lending{Builder: builder})
}

// Scale returns how the last stream's ticks are written, by an output that has no finer unit than microseconds.
func (j *Job) Scale() event.Scale { return j.Table.Unit.Microseconds(j.Settings.CPUMHz) }

// Sampling returns sink behind the filter that takes samples, unless the source has its own.
func (j *Job) Sampling(sink event.Sink) event.Sink {
	if j.Kind.Sampled {
		return sink
	}
	return &filter.Sample{Next: sink, Table: j.Table, Interval: j.Settings.SampleInterval, Megahertz: j.Settings.CPUMHz}
}

// WarnIfUnsampled warns if [Job.Sampling] took no sample.
func (j *Job) WarnIfUnsampled(p *profile.Profile) {
	if p.Time() == 0 && !j.Kind.Sampled {
		j.Table.Warn("no thread ran long enough to be sampled; lower --sample-interval")
	}
}

// Title is what a reader calls the trace: its file, with its folder if the file's name says little.
func (j *Job) Title() string {
	if j.Name == InputName(Stdio) {
		return "Trace from stdin"
	}
	name := filepath.Base(j.Name)
	stem, _, _ := strings.Cut(name, ".")
	if folder := filepath.Base(filepath.Dir(j.Name)); (stem == "trace" || stem == "log") && len(folder) > len("..") {
		return folder + "/" + name
	}
	return name
}
