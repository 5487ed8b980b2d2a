package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/folded"
	"emutrace/pipeline/internal/formats/hprof"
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
	Hprof      Format = "hprof"  // CPU samples, as Java's hprof agent wrote them
	HprofText  Format = "hprof-text"
	Events     Format = "events" // CSV, to be edited or scripted and read back
)

// writer takes a stream and, once it is closed, writes an output.
type writer interface {
	event.Sink
	Finish(out io.Writer) error
}

type writerOf struct {
	event.Sink
	finish func(io.Writer) error
}

func (w writerOf) Finish(out io.Writer) error { return w.finish(out) }

// outputFormat is a Format's wiring.
type outputFormat struct {
	name Format
	// extensions choose it by an output's name. Batch uses the first.
	extensions []string
	newWriter  func(*source, *os.File) writer
	binary     bool
	gzipped    bool // also when its name does not ask for that
	timeline   bool // it cannot hold samples
	ownClock   bool // it applies the clock rate itself, and more finely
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
		name: Dmtrace, extensions: []string{".trace"}, newWriter: traceWriter(dmtrace.Version3),
		binary: true, timeline: true, ownClock: true, depthLimits: []depthLimit{perfettoDepth, dmtracedumpDepth},
	},
	{
		name: DmtraceV2, extensions: []string{".trace"}, newWriter: traceWriter(dmtrace.Version2),
		binary: true, timeline: true, ownClock: true, depthLimits: []depthLimit{dmtracedumpDepth},
	},
	{name: HTML, extensions: []string{".html", ".htm"}, newWriter: profileWriter(page.Write)},
	{
		name: Perfetto, extensions: []string{".pftrace", ".perfetto-trace", ".perfetto"}, newWriter: perfettoWriter,
		binary: true, timeline: true, ownClock: true, depthLimits: []depthLimit{perfettoDepth},
	},
	{name: Speedscope, extensions: []string{".speedscope.json", ".speedscope", ".json"}, newWriter: speedscopeWriter, ownClock: true},
	{name: Pprof, extensions: []string{".pprof", ".pb", ".prof"}, newWriter: profileWriter(pprof.Write), binary: true, gzipped: true},
	{name: Folded, extensions: []string{".folded", ".collapsed"}, newWriter: profileWriter(folded.Write)},
	{name: Hprof, extensions: []string{".hprof"}, newWriter: sampledWriter(hprof.Write), binary: true},
	{name: HprofText, extensions: []string{".hprof.txt"}, newWriter: sampledWriter(hprof.WriteText)},
	{name: Events, extensions: []string{".csv", ".events"}, newWriter: eventLogWriter, timeline: true},
}

func traceWriter(layout dmtrace.Layout) func(*source, *os.File) writer {
	return func(s *source, spool *os.File) writer {
		return tracefile.NewWriter(s.table, spool, layout, s.options.CPUMHz)
	}
}

func perfettoWriter(s *source, spool *os.File) writer {
	return perfetto.NewWriter(s.table, spool, s.options.CPUMHz)
}

func speedscopeWriter(s *source, spool *os.File) writer {
	if s.kind.sampled {
		return profileWriter(speedscope.WriteSampled)(s, spool)
	}
	return speedscope.NewWriter(s.table, spool, s.options.CPUMHz)
}

func profileWriter(write func(io.Writer, *profile.Profile) error) func(*source, *os.File) writer {
	return func(s *source, _ *os.File) writer {
		builder := profile.NewBuilder(s.table)
		return writerOf{builder, func(w io.Writer) error { return write(w, &builder.Profile) }}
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
	if i := slices.Index(Formats(), name); i >= 0 {
		return &outputFormats[i]
	}
	return cmp.Or(formatByExtension(output), &outputFormats[0])
}

// formatByExtension returns the format that an output's name promises, or nil.
func formatByExtension(output string) *outputFormat {
	output = archive.TrimCompression(strings.ToLower(output))
	endsOutput := func(extension string) bool { return strings.HasSuffix(output, extension) }
	for i, f := range outputFormats {
		if slices.ContainsFunc(f.extensions, endsOutput) {
			return &outputFormats[i]
		}
	}
	return nil
}

var errNotQuiteALog = errors.New("it is not quite an event log; 'emutrace convert' says why")

// takes reports whether a file that starts with head is a trace that the format can
// hold. Of a file that comes close, it says why not.
func (f *outputFormat) takes(name string, head []byte) (takes bool, whyNot error) {
	switch kind := kindOf(head); {
	case kind == nil && looksLikeTrace(name, head):
		return false, errForeign(head)
	case kind == nil:
		return false, nil
	case !isTrace(head):
		return false, errNotQuiteALog
	case kind.sampled && f.timeline:
		return false, errNoTimeline("--format " + string(f.name))
	}
	return true, nil
}

// checkExtension refuses to write the default format under a name that promises another.
func checkExtension(named Format, output string) error {
	extension := strings.ToLower(filepath.Ext(archive.TrimCompression(output)))
	if named == "" && slices.Contains([]string{".svg", ".png", ".pdf", ".tsv", ".jsonl", ".xlsx"}, extension) {
		return &UsageError{fmt.Sprintf("no format has the extension %s; .html has a flame graph and .csv the events, or give --format", extension)}
	}
	return nil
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
