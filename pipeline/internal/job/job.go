// Package job is what all commands share. It opens an input, streams it through the
// filters, and guards the output, which appears whole and never replaces an input.
// It knows no particular source or format: its caller passes them in.
package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/source"
)

// Settings say how a trace is read. They have been checked, and their defaults are filled in.
type Settings struct {
	View
	Kinds   Kinds
	Symbols naming.Sources
	Sharing naming.Sharing

	SourceDirs        []string // where sources that were built elsewhere are now
	Member            string
	Lines             bool // the sink wants Run events
	Salvage           bool
	CountInstructions bool
	WallClock         bool // wall time was asked for
	ThreadClock       bool // thread time was asked for, and is not just the default
	CPUMHz            float64
	SpoolDir          string // the system's temporary directory if empty
	SampleInterval    uint64
	Depth             int

	Stdin    io.Reader
	Stdout   io.Writer
	Progress func(done float64)
}

// Job is one opened trace, with its symbols.
type Job struct {
	*source.Input
	Name     string // what messages call it
	Kind     *source.Kind
	Source   source.Source
	Settings Settings

	tally      shape.Tally // of the last stream
	emulated   bool        // its times were not measured on a device
	bothClocks bool        // the sink gets them as they are
}

// New returns a job for a source of a known kind. Of in, it needs only the Library, and
// the Trace and Container if the source is stored. It fills in the rest.
func New(name string, kind *source.Kind, in source.Input, s Settings) *Job {
	in.Table = new(event.Table)
	in.Symbols = s.Symbols
	in.Salvage = s.Salvage
	in.CountInstructions = s.CountInstructions
	in.NoNative, in.NoJava = s.skipsNative(), s.NoJava
	in.Progress = s.Progress
	return &Job{Input: &in, Name: name, Kind: kind, Source: kind.Open(&in), Settings: s}
}

// Close releases the input and the symbols.
func (j *Job) Close() {
	if j.Container != nil {
		j.Container.Close()
	}
	j.Library.Close()
}

// ErrNoCalls is wrapped by the error for a trace that is sound but empty.
var ErrNoCalls = errors.New("it holds no calls")

// NoTimeline is the error for asking of samples what only a timeline has.
func NoTimeline(asker string) error {
	return fmt.Errorf("hprof holds samples, not the timeline that %s needs; "+
		"samples can become a report, html, pprof, folded or speedscope", asker)
}

// Stream runs the source through the view's filters into sink. If the clock rate
// is not 0, the sink gets microseconds.
func (j *Job) Stream(ctx context.Context, sink event.Sink, megahertz float64) error {
	view := j.Settings.View
	if j.Kind.Sampled && (view.hasWindow() || view.dropsBrief()) {
		return j.Blame(NoTimeline("--from, --to or --min-duration"))
	}
	j.Table.WantsRuns = (j.Settings.Lines || view.Inlines) && j.Kind.HasInstructions && !view.NoNative
	if j.Settings.Lines {
		j.Library.NameSources()
	}
	view.megahertz = j.Settings.CPUMHz
	j.Table.SumsWall = j.Settings.WallClock && !j.bothClocks
	j.tally = shape.Tally{Next: sink, Table: j.Table}
	// A sink that sums the stream has all that the tally needs, but for a sampled one's calls.
	counted := event.Sink(&j.tally)
	summing, isSummed := sink.(interface{ Summed() *profile.Builder })
	isSummed = isSummed && !j.Kind.Sampled
	if isSummed {
		counted = sink
	}
	err := event.Pipe(ctx, func(ctx context.Context, pipe event.Sink) error {
		if megahertz != 0 {
			pipe = &shape.Microseconds{Next: pipe, Table: j.Table, Rate: event.MicrosecondsAt(megahertz)}
		}
		if j.CountInstructions {
			pipe = instructionsOnly{pipe, j.Table}
		}
		filtered, err := view.Filters(j.Table, pipe, !j.Kind.ChoosesFrames)
		if err != nil {
			return err
		}
		filtered = j.onClock(filtered)
		// It comes first, so that the other filters see its frames.
		if view.Inlines && j.Table.WantsRuns {
			filtered = shape.NewInline(filtered, j.Table, j.Settings.Lines)
		}
		return j.BlameRead(j.Source.Read(ctx, filtered))
	}, counted)
	if err == nil && isSummed {
		j.tally.AddProfile(summing.Summed())
	}
	if err == nil && view.Inlines {
		j.warnIfNoInlines()
	}
	switch {
	case err != nil || j.tally.Calls > 0:
		return err
	case view.Narrows():
		return j.Blame(errors.New("no calls are left after the filters; " +
			"'emutrace info' shows its threads and its length"))
	}
	return j.Blame(ErrNoCalls)
}

func (j *Job) warnIfNoInlines() {
	if !j.Kind.HasInstructions {
		j.Table.Warn("--inlines adds nothing, as this input does not say which instructions ran; " +
			"give the flag when recording, or to the conversion of a log")
	} else if err := j.Library.WhyNoLines(); err != nil && j.Table.WantsRuns {
		j.Table.Warn("--inlines adds nothing: " + err.Error())
	}
}

// instructionsOnly refuses the stream of a source that could not count instructions.
type instructionsOnly struct {
	event.Sink
	table *event.Table
}

func (s instructionsOnly) Write(batch []event.Event) error {
	if unit := s.table.Unit; unit != event.Instructions {
		return fmt.Errorf("it counts %s and does not list its instructions; leave out --ticks instructions", unit)
	}
	return s.Sink.Write(batch)
}

// Profile sums the job's stream.
func (j *Job) Profile(ctx context.Context) (*profile.Profile, error) {
	builder := profile.NewBuilder(j.Table)
	return &builder.Profile, j.Stream(ctx, builder, j.Settings.CPUMHz)
}

// Sampling returns sink behind the filter that takes samples, unless the source has its own.
func (j *Job) Sampling(sink event.Sink) event.Sink {
	if j.Kind.Sampled {
		return sink
	}
	return &shape.Sample{Next: sink, Interval: j.Settings.SampleInterval}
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
