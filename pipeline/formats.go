package pipeline

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/archive"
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
	name Format
	// extensions choose it by an output's name. Batch uses the first.
	extensions []string
	binary     bool
	newWriter  func(*event.Table, *os.File, *Options) writer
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
	{name: Dmtrace, extensions: []string{".trace"}, binary: true, newWriter: traceWriter(dmtrace.Version3), depthLimits: []depthLimit{perfettoDepth, dmtracedumpDepth}},
	{name: DmtraceV2, extensions: []string{".trace"}, binary: true, newWriter: traceWriter(dmtrace.Version2), depthLimits: []depthLimit{dmtracedumpDepth}},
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

// formatOf returns the format that is named, or else that of an output's
// extension, or else the default.
func formatOf(name Format, output string) *outputFormat {
	output = strings.ToLower(output)
	endsOutput := func(extension string) bool {
		return strings.HasSuffix(output, extension) || strings.HasSuffix(archive.TrimCompression(output), extension)
	}
	for i, f := range outputFormats {
		if f.name == name || name == "" && slices.ContainsFunc(f.extensions, endsOutput) {
			return &outputFormats[i]
		}
	}
	return &outputFormats[0]
}

// takes reports whether a file that starts with head is a trace that the format can hold.
func (f *outputFormat) takes(head []byte) bool { return kindOf(head) != nil }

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
