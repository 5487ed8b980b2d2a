package pipeline

import (
	"fmt"
	"io"
	"os"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/tracefile"
	"emutrace/pipeline/internal/words"
)

// Format is a kind of output.
type Format string

// The formats.
const (
	Dmtrace   Format = "dmtrace"    // Android's .trace, version 3, which every viewer of them opens
	DmtraceV2 Format = "dmtrace-v2" // the layout of the original q2dm
)

// writer takes a stream and, once it is closed, writes an output.
type writer interface {
	event.Sink
	Finish(out io.Writer) error
}

// outputFormat is a Format's wiring.
type outputFormat struct {
	name      Format
	binary    bool
	newWriter func(*event.Table, *os.File, *Options) writer
	// depthLimits says what its viewers do with deep stacks.
	depthLimits []depthLimit
}

type depthLimit struct {
	frames      int
	consequence string
}

var (
	perfettoDepth    = depthLimit{512, "Perfetto shows only the outer 512"}
	dmtracedumpDepth = depthLimit{10000, "dmtracedump quits beyond 10,000"}
)

var outputFormats = []outputFormat{
	{name: Dmtrace, binary: true, newWriter: traceWriter(dmtrace.Version3), depthLimits: []depthLimit{perfettoDepth, dmtracedumpDepth}},
	{name: DmtraceV2, binary: true, newWriter: traceWriter(dmtrace.Version2), depthLimits: []depthLimit{dmtracedumpDepth}},
}

func traceWriter(layout dmtrace.Layout) func(*event.Table, *os.File, *Options) writer {
	return func(table *event.Table, spool *os.File, o *Options) writer {
		return tracefile.NewWriter(table, spool, layout, o.CPUMHz)
	}
}

// Formats lists the formats, the default first.
func Formats() []Format {
	names := make([]Format, len(outputFormats))
	for i, f := range outputFormats {
		names[i] = f.name
	}
	return names
}

// formatOf returns the format that is named, or else the default.
func formatOf(name Format, _ string) *outputFormat {
	for i, f := range outputFormats {
		if f.name == name {
			return &outputFormats[i]
		}
	}
	return &outputFormats[0]
}

func (f *outputFormat) warnOfDepth(table *event.Table, depth int) {
	var consequences []string
	for _, limit := range f.depthLimits {
		if depth > limit.frames {
			consequences = append(consequences, limit.consequence)
		}
	}
	if len(consequences) > 0 {
		table.Warn(fmt.Sprintf("stacks reach %s; all are kept, but %s", words.Count(depth, "frame"), words.List(consequences)))
	}
}
