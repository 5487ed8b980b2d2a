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
	"emutrace/pipeline/internal/formats/folded"
	"emutrace/pipeline/internal/formats/page"
	"emutrace/pipeline/internal/formats/perfetto"
	"emutrace/pipeline/internal/formats/pprof"
	"emutrace/pipeline/internal/formats/speedscope"
	"emutrace/pipeline/internal/formats/tracefile"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/words"
)

// Format is a kind of output.
type Format string

// The formats.
const (
	Dmtrace    Format = "dmtrace"    // Android's .trace, version 3, which every viewer of them opens
	DmtraceV2  Format = "dmtrace-v2" // the layout of the original q2dm
	HTML       Format = "html"       // a page with a flame graph, which needs no viewer
	Perfetto   Format = "perfetto"
	Speedscope Format = "speedscope"
	Pprof      Format = "pprof"
	Folded     Format = "folded" // the input of most flame graph tools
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
	gzipped    bool // also when its name does not ask for that
	// A format has one way to write it, or both: then samples take the second.
	timeline func(*event.Table, *os.File, *Options) writer
	profile  func(io.Writer, *profile.Profile) error
	// ownClock means that its timeline applies the clock rate itself, more finely.
	ownClock bool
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
	{
		name: Dmtrace, extensions: []string{".trace"}, binary: true, ownClock: true,
		timeline: traceWriter(dmtrace.Version3), depthLimits: []depthLimit{perfettoDepth, dmtracedumpDepth},
	},
	{
		name: DmtraceV2, extensions: []string{".trace"}, binary: true, ownClock: true,
		timeline: traceWriter(dmtrace.Version2), depthLimits: []depthLimit{dmtracedumpDepth},
	},
	{name: HTML, extensions: []string{".html", ".htm"}, profile: page.Write},
	{
		name: Perfetto, extensions: []string{".pftrace", ".perfetto-trace", ".perfetto"}, binary: true, ownClock: true,
		timeline:    func(t *event.Table, spool *os.File, o *Options) writer { return perfetto.NewWriter(t, spool, o.CPUMHz) },
		depthLimits: []depthLimit{perfettoDepth},
	},
	{
		name: Speedscope, extensions: []string{".speedscope.json", ".speedscope", ".json"}, ownClock: true, profile: speedscope.WriteSampled,
		timeline: func(t *event.Table, spool *os.File, o *Options) writer {
			return speedscope.NewWriter(t, spool, o.CPUMHz)
		},
	},
	{name: Pprof, extensions: []string{".pprof", ".pb", ".prof"}, binary: true, gzipped: true, profile: pprof.Write},
	{name: Folded, extensions: []string{".folded", ".collapsed"}, profile: folded.Write},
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
	output = archive.TrimCompression(strings.ToLower(output))
	endsOutput := func(extension string) bool { return strings.HasSuffix(output, extension) }
	for i, f := range outputFormats {
		if f.name == name || name == "" && slices.ContainsFunc(f.extensions, endsOutput) {
			return &outputFormats[i]
		}
	}
	return &outputFormats[0]
}

// takes reports whether a file that starts with head is a trace that the format can hold.
func (f *outputFormat) takes(head []byte) bool {
	kind := kindOf(head)
	return kind != nil && (!kind.sampled || f.profile != nil)
}

// open returns the sink for a source's stream, and what writes the output after it.
func (f *outputFormat) open(s *source, spool *os.File) (sink event.Sink, finish func(io.Writer) error, err error) {
	switch {
	case f.timeline != nil && !s.kind.sampled:
		w := f.timeline(s.table, spool, s.options)
		return w, w.Finish, nil
	case f.profile == nil:
		return nil, nil, s.errNoTimeline("--format " + string(f.name))
	}
	builder := profile.NewBuilder(s.table)
	return builder, func(w io.Writer) error { return f.profile(w, &builder.Profile) }, nil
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
