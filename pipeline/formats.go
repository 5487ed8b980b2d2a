package pipeline

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emutrace/dmtrace"
	"emutrace/pipeline/internal/archive"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/formats/callgrind"
	"emutrace/pipeline/internal/formats/eventlog"
	"emutrace/pipeline/internal/formats/folded"
	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/formats/lcov"
	"emutrace/pipeline/internal/formats/page"
	"emutrace/pipeline/internal/formats/perfetto"
	"emutrace/pipeline/internal/formats/pprof"
	"emutrace/pipeline/internal/formats/speedscope"
	"emutrace/pipeline/internal/formats/tracefile"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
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
	Folded     Format = "folded"    // the input of most flame graph tools
	Callgrind  Format = "callgrind" // costs by line, for KCachegrind and callgrind_annotate
	Hprof      Format = "hprof"     // CPU samples, as Java's hprof agent wrote them
	HprofText  Format = "hprof-text"
	Events     Format = "events" // CSV, to be edited or scripted and read back
	Lcov       Format = "lcov"   // line and function coverage
)

var (
	perfettoDepth    = job.DepthLimit{Frames: 512, Consequence: "Perfetto shows only the outer 512"}
	dmtracedumpDepth = job.DepthLimit{Frames: 10000, Consequence: "dmtracedump quits beyond 10,000"}
)

// outputFormats is every format that can be written, the default first.
var outputFormats = []job.Format{
	{
		Name: string(Dmtrace), Extensions: []string{".trace"}, NewWriter: traceWriter(dmtrace.Version3), Sources: true,
		Binary: true, Timeline: true, BothClocks: true, OwnClock: true,
		DepthLimits: []job.DepthLimit{perfettoDepth, dmtracedumpDepth},
	},
	{
		Name: string(DmtraceV2), Extensions: []string{".trace"}, NewWriter: traceWriter(dmtrace.Version2),
		Binary: true, Timeline: true, BothClocks: true, OwnClock: true,
		DepthLimits: []job.DepthLimit{dmtracedumpDepth},
	},
	{Name: string(HTML), Extensions: []string{".html", ".htm"}, NewWriter: pageWriter, Lines: true, BothClocks: true},
	{
		Name: string(Perfetto), Extensions: []string{".pftrace", ".perfetto-trace", ".perfetto"},
		NewWriter: perfettoWriter,
		Binary:    true, Timeline: true, BothClocks: true, OwnClock: true, DepthLimits: []job.DepthLimit{perfettoDepth},
	},
	{
		Name: string(Speedscope), Extensions: []string{".speedscope.json", ".speedscope", ".json"},
		NewWriter: speedscopeWriter, OwnClock: true, Sources: true,
	},
	{
		Name: string(Pprof), Extensions: []string{".pprof", ".pb", ".prof"},
		NewWriter: profileWriter(pprof.Write), Binary: true, Gzipped: true, Lines: true,
	},
	{Name: string(Folded), Extensions: []string{".folded", ".collapsed"}, NewWriter: profileWriter(folded.Write)},
	{
		Name: string(Callgrind), Extensions: []string{".callgrind", ".callgrind.out"},
		NewWriter: profileWriter(callgrind.Write), Lines: true,
	},
	{Name: string(Hprof), Extensions: []string{".hprof"}, NewWriter: sampledWriter(hprof.Write), Binary: true},
	{Name: string(HprofText), Extensions: []string{".hprof.txt"}, NewWriter: sampledWriter(hprof.WriteText)},
	{
		Name: string(Events), Extensions: []string{".csv", ".events"}, NewWriter: eventLogWriter,
		Timeline: true, BothClocks: true,
	},
	{Name: string(Lcov), Extensions: []string{".info", ".lcov"}, NewWriter: lcovWriter, Lines: true, NeedsLines: true},
}

func traceWriter(layout dmtrace.Layout) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, spool *os.File) job.Writer {
		return tracefile.NewWriter(j.Table, spool, layout, j.Settings.CPUMHz)
	}
}

func pageWriter(j *job.Job, _ *os.File) job.Writer {
	return page.NewWriter(j.Table, page.Options{
		Title: j.Title(), OnWallClock: j.Settings.WallClock, FindSources: j.FindSources,
	})
}

func perfettoWriter(j *job.Job, spool *os.File) job.Writer {
	return perfetto.NewWriter(j.Table, spool, j.Settings.CPUMHz)
}

func speedscopeWriter(j *job.Job, spool *os.File) job.Writer {
	if j.Kind.Sampled {
		return profileWriter(speedscope.WriteSampled)(j, spool)
	}
	return speedscope.NewWriter(j.Table, spool, j.Settings.CPUMHz)
}

func eventLogWriter(j *job.Job, spool *os.File) job.Writer { return eventlog.NewWriter(j.Table, spool) }

func lcovWriter(j *job.Job, spool *os.File) job.Writer {
	return profileWriter(func(w io.Writer, p *profile.Profile) error { return lcov.Write(w, p, j.Library) })(j, spool)
}

func profileWriter(write func(io.Writer, *profile.Profile) error) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, _ *os.File) job.Writer {
		return summedWriter{profile.NewBuilder(j.Table), write}
	}
}

// summedWriter writes a format that needs only the sums.
type summedWriter struct {
	*profile.Builder
	write func(io.Writer, *profile.Profile) error
}

func (w summedWriter) Finish(out io.Writer) error { return w.write(out, &w.Profile) }

func sampledWriter(write func(io.Writer, *profile.Profile, int) error) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, _ *os.File) job.Writer {
		builder := profile.NewBuilder(j.Table)
		return writerOf{j.Sampling(builder), func(w io.Writer) error {
			j.WarnIfUnsampled(&builder.Profile)
			return write(w, &builder.Profile, j.Settings.Depth)
		}}
	}
}

// writerOf makes a writer of a sink and a last step.
type writerOf struct {
	event.Sink
	finish func(io.Writer) error
}

func (w writerOf) Finish(out io.Writer) error { return w.finish(out) }

// Formats lists the formats, the default first.
func Formats() []Format {
	names := make([]Format, len(outputFormats))
	for i, f := range outputFormats {
		names[i] = Format(f.Name)
	}
	return names
}

// formatOf returns the format that is named, or else that of an output's
// extension, or else the default.
func formatOf(name Format, output string) *job.Format {
	if i := slices.Index(Formats(), name); i >= 0 {
		return &outputFormats[i]
	}
	return cmp.Or(formatByExtension(output), &outputFormats[0])
}

// formatByExtension returns the format that an output's name promises, or nil.
func formatByExtension(output string) *job.Format {
	output = archive.TrimCompression(strings.ToLower(output))
	endsOutput := func(extension string) bool { return strings.HasSuffix(output, extension) }
	for i, f := range outputFormats {
		if slices.ContainsFunc(f.Extensions, endsOutput) {
			return &outputFormats[i]
		}
	}
	if strings.HasPrefix(filepath.Base(output), "callgrind.out") {
		return formatOf(Callgrind, "")
	}
	return nil
}

// checkExtension refuses to write the default format under a name that promises another.
func checkExtension(named Format, output string) error {
	extension := strings.ToLower(filepath.Ext(archive.TrimCompression(output)))
	if named == "" && slices.Contains([]string{".svg", ".png", ".pdf", ".tsv", ".jsonl", ".xlsx"}, extension) {
		return job.Usagef("no format has the extension %s; "+
			".html has a flame graph and .csv the events, or give --format", extension)
	}
	return nil
}
