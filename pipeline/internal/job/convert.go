package job

import (
	"context"
	"fmt"
	"io"
	"os"

	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/words"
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
	OwnClock   bool // it applies the clock rate itself, and more finely
	BothClocks bool // it gets the stream unchanged, whichever clock is asked for
	Lines      bool // its writer wants Run events
	NeedsLines bool // it is nothing without them
	Sources    bool // it shows the source file and line of each method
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
func (f *Format) Check(kind *source.Kind) error {
	if kind.Sampled && f.Timeline {
		return NoTimeline("--format " + f.Name)
	}
	if f.NeedsLines && !kind.HasInstructions {
		return fmt.Errorf("it lists calls and no instructions, so it has no source lines for --format %s; "+
			"convert the recording or log that it came from, or use 'emutrace record'", f.Name)
	}
	return nil
}

// Convert writes the job's stream to out.
func (j *Job) Convert(ctx context.Context, format *Format, out Output) (Summary, error) {
	if err := format.Check(j.Kind); err != nil {
		return Summary{}, j.Blame(err)
	}
	scratch, err := spool.New(j.Settings.SpoolDir)
	if err != nil {
		return Summary{}, err
	}
	defer scratch.Close()
	j.Settings.Lines = format.Lines
	j.bothClocks = format.BothClocks
	if format.Timeline && j.Settings.WallClock {
		j.Table.Warn("--clock does not change --format " + format.Name + ", which keeps the clocks that it has room for")
	}
	if format.Sources {
		j.Library.NameSources()
	}
	w := format.NewWriter(j, scratch)
	megahertz := j.Settings.CPUMHz
	if format.OwnClock {
		megahertz = 0
	}
	if err := j.Stream(ctx, w, megahertz); err != nil {
		return Summary{}, err
	}
	format.warnOfDepth(j.Table, j.tally.Deepest)
	content := w.Finish
	if format.Gzipped && archive.TrimCompression(out.Path) == out.Path {
		content = func(file io.Writer) error { return archive.Compress(".gz", file, w.Finish) }
	}
	if err := out.Write(ctx, content); err != nil {
		return Summary{}, err
	}
	summary := j.Summary()
	summary.oneClock = !format.BothClocks && !format.NeedsLines // coverage has no time
	return summary, nil
}

func (f *Format) warnOfDepth(table *event.Table, depth int) {
	var consequences []string
	for _, limit := range f.DepthLimits {
		if depth > limit.Frames {
			consequences = append(consequences, limit.Consequence)
		}
	}
	if len(consequences) > 0 {
		table.Warn(fmt.Sprintf("stacks reach %s; all are kept, but %s",
			words.Count(depth, "frame"), words.List(consequences)))
	}
}
