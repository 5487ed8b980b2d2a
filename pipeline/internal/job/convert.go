package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
	"emutrace/pipeline/option"
)

// Format is the wiring of one kind of output.
type Format struct {
	Name string
	// Extensions choose it by an output's name. A batch uses the first.
	Extensions []string
	NewWriter  func(j *Job, scratch *os.File) Writer
	Binary     bool
	Gzipped    bool // also when its name does not ask for that
	Timeline   bool // it cannot hold samples
	BothClocks bool // it gets the stream unchanged, whichever clock is asked for
	Lines      bool // its writer wants Run events
	NeedsLines bool // it is nothing without them
	StoresRun  bool // it takes the execution stream, and no events
	Sources    bool // it shows the source file and line of each method
	// ThreadLimit, if not nil, is the most threads that it holds.
	ThreadLimit *diag.Limit
	// DepthLimits says what its viewers do with deep stacks.
	DepthLimits []DepthLimit
}

// DepthLimit is what a viewer does beyond so many frames.
type DepthLimit struct {
	Frames      int
	Consequence string
}

// Writer takes a stream and, once it is closed, writes an output.
type Writer interface {
	event.Sink
	Finish(out io.Writer) error
}

// Check refuses a kind of trace that the format cannot hold.
func (f *Format) Check(kind *input.Kind) error {
	if kind.Sampled && f.Timeline {
		return NoTimeline("--format " + f.Name)
	}
	if f.StoresRun && !kind.HasInstructions() {
		return errors.New("it lists calls and no instructions, which a stored run is made of; " +
			"convert the recording or log that it came from, or use 'emutrace record'")
	}
	if f.NeedsLines && !kind.HasInstructions() {
		return fmt.Errorf("it lists calls and no instructions, so it has no source lines for --format %s; "+
			"convert the recording or log that it came from, or use 'emutrace record'", f.Name)
	}
	return nil
}

// Target is an output with its format.
type Target struct {
	Output
	Format *Format
}

// Convert reads the job's stream once, and writes it to each target. One that then cannot be written does not hold
// back the others, so the summary may list some outputs even with an error.
func (j *Job) Convert(ctx context.Context, targets ...Target) (Summary, error) {
	var writers []Writer
	var consumers []consumer
	for _, target := range targets {
		scratch, err := spool.New(j.Settings.SpoolDir)
		if err != nil {
			return Summary{}, err
		}
		defer scratch.Close()
		format := target.Format
		if err := j.prepareFor(format); err != nil {
			return Summary{}, err
		}
		w := format.NewWriter(j, scratch)
		writers = append(writers, w)
		consumers = append(
			consumers,
			consumer{event.Branch{Sink: w, WantsRuns: format.Lines}, format.BothClocks, format.StoresRun},
		)
	}
	if err := j.streamOrRescue(ctx, consumers, targets); err != nil {
		return Summary{}, err
	}
	var written []string
	var failure error
	for i, target := range targets {
		target.Format.warnOfDepth(j.Table, j.tally.Deepest)
		err := target.write(ctx, writers[i])
		if err == nil {
			written = append(written, target.Path)
		} else if len(targets) > 1 {
			err = fmt.Errorf("%s was not written: %w", target.Path, err)
		}
		failure = Join(failure, err)
	}
	if written == nil {
		return Summary{}, failure
	}
	summary := AtClockRate(j.Summary(), j.Settings.CPUMHz)
	summary.Outputs = written
	summary.oneClock = slices.ContainsFunc(targets, Target.showsOneClock)
	return summary, failure
}

// streamOrRescue keeps a run that cannot be read again, if nothing of it passes the filters.
func (j *Job) streamOrRescue(ctx context.Context, consumers []consumer, targets []Target) error {
	if !j.Table.Live || !j.Settings.Narrows() {
		return j.stream(ctx, consumers)
	}
	scratch, err := spool.New(j.Settings.SpoolDir)
	if err != nil {
		return err
	}
	defer scratch.Close()
	r := j.newRescue(scratch)
	err = j.stream(ctx, append(consumers, consumer{event.Branch{Sink: r}, consumers[0].keepsClocks, true}))
	if errors.Is(err, errAllFiltered) || errors.Is(err, filter.ErrNoMatch) {
		return r.save(ctx, targets[0].Output, err)
	}
	return err
}

// prepareFor fits the job to a format, or refuses that.
func (j *Job) prepareFor(format *Format) error {
	if format.Timeline && j.Settings.Clock == option.WallClock {
		j.Table.Warn("--clock does not change --format " + format.Name + ", which keeps the clocks that it has room for")
	}
	if format.StoresRun && (j.NoNative || j.NoJava) {
		return Usagef("a stored run has all frames; give --frames to the commands that read it")
	}
	if format.Sources {
		j.Library.NameSources()
	}
	// The writer would refuse the whole recording. With filters, it may get fewer threads than the table has.
	if j.Table.Live && format.ThreadLimit != nil && !j.Settings.Narrows() {
		j.Table.ThreadLimit = format.ThreadLimit
	}
	return j.Blame(format.Check(j.Kind))
}

func (t Target) write(ctx context.Context, w Writer) error {
	if t.Format.Gzipped && archive.TrimCompression(t.Path) == t.Path {
		return t.Write(ctx, func(file io.Writer) error { return archive.Compress(".gz", file, w.Finish) })
	}
	return t.Write(ctx, w.Finish)
}

// showsOneClock is false of coverage, which has no time.
func (t Target) showsOneClock() bool {
	return !t.Format.BothClocks && !t.Format.NeedsLines && !t.Format.StoresRun
}

// WriteSums writes a profile. A run that cannot be read again is not refused for the size of its stacks, but written
// without their deepest frames.
func (j *Job) WriteSums(out io.Writer, p *profile.Profile, write func(io.Writer, *profile.Profile) error) error {
	err := write(out, p)
	if !j.Table.Live || !errors.Is(err, profile.ErrTooManyFrames) {
		return err
	}
	j.Table.Outcome.Infer(ending.Untraced, fmt.Sprintf("the stacks hold too many frames for this format, so "+
		"calls deeper than %s count as their callers' own time", words.Count(p.CutToFit(), "frame")))
	j.Loss = Join(j.Loss, err)
	return write(out, p)
}

func (f *Format) warnOfDepth(table *event.Table, depth int) {
	var consequences []string
	for _, limit := range f.DepthLimits {
		if depth > limit.Frames {
			consequences = append(consequences, limit.Consequence)
		}
	}
	if len(consequences) > 0 {
		table.Warn(fmt.Sprintf("stacks reach %s; %s",
			words.Count(depth, "frame"), strings.Join(consequences, "; ")))
	}
}
