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
	"emutrace/pipeline/internal/format/callgrind"
	"emutrace/pipeline/internal/format/eventlog"
	"emutrace/pipeline/internal/format/folded"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/format/lcov"
	"emutrace/pipeline/internal/format/page"
	"emutrace/pipeline/internal/format/perfetto"
	"emutrace/pipeline/internal/format/pprof"
	"emutrace/pipeline/internal/format/speedscope"
	"emutrace/pipeline/internal/format/tracefile"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/option"
)

var (
	perfettoDepth = job.DepthLimit{
		Frames:      perfetto.MaxDepth,
		Consequence: "Perfetto would end outer calls too early, so give it a .pftrace",
	}
	pftraceDepth = job.DepthLimit{
		Frames:      perfetto.MaxDepth,
		Consequence: "Perfetto takes only the outer 512, so deeper calls count as their callers' own time",
	}
	dmtracedumpDepth = job.DepthLimit{Frames: 10000, Consequence: "dmtracedump quits beyond 10,000"}
)

// outputFormats is every format that can be written, the default first.
var outputFormats = []job.Format{
	{
		Name: string(Dmtrace), Extensions: []string{".trace"}, NewWriter: traceWriter(dmtrace.Version3), Sources: true,
		Binary: true, Timeline: true, BothClocks: true, ThreadLimit: tracefile.ThreadLimit,
		DepthLimits: []job.DepthLimit{perfettoDepth, dmtracedumpDepth},
	},
	{
		Name: string(DmtraceV2), Extensions: []string{".trace"}, NewWriter: traceWriter(dmtrace.Version2),
		Binary: true, Timeline: true, BothClocks: true, ThreadLimit: tracefile.ThreadLimit,
		DepthLimits: []job.DepthLimit{dmtracedumpDepth},
	},
	{Name: string(HTML), Extensions: []string{".html", ".htm"}, NewWriter: pageWriter, Lines: true, BothClocks: true},
	{
		Name: string(Perfetto), Extensions: []string{".pftrace", ".perfetto-trace", ".perfetto"},
		NewWriter: perfettoWriter,
		Binary:    true, Timeline: true, BothClocks: true, DepthLimits: []job.DepthLimit{pftraceDepth},
	},
	{
		Name: string(Speedscope), Extensions: []string{".speedscope.json", ".speedscope", ".json"},
		NewWriter: speedscopeWriter, Sources: true,
	},
	{
		Name: string(Pprof), Extensions: []string{".pprof", ".pb", ".prof"},
		NewWriter: pprofWriter, Binary: true, Gzipped: true, Lines: true,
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
	{Name: string(Emurun), Extensions: []string{".emurun"}, NewWriter: job.NewRunWriter, Binary: true, StoresRun: true},
}

func traceWriter(layout dmtrace.Layout) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, spool *os.File) job.Writer {
		return tracefile.NewWriter(j.Table, spool, layout, j.Settings.CPUMHz)
	}
}

func pageWriter(j *job.Job, _ *os.File) job.Writer {
	o := page.Options{Title: j.Title(), OnWallClock: j.Settings.Clock == option.WallClock, Megahertz: j.Settings.CPUMHz}
	o.ShowsCores = j.Settings.KeepsOccupants()
	if j.Settings.WithSource {
		o.FindSources = j.FindSources
	} else if len(j.Settings.SourceDirs) > 0 {
		j.Table.Warn("--source-dir is not used, as a page quotes source only if --with-source is given")
	}
	return page.NewWriter(j.Table, o)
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

func eventLogWriter(j *job.Job, spool *os.File) job.Writer {
	return eventlog.NewWriter(j.Table, spool, j.Settings.CPUMHz)
}

func pprofWriter(j *job.Job, spool *os.File) job.Writer {
	return profileWriter(
		func(w io.Writer, p *profile.Profile) error { return pprof.Write(w, p, j.Library.Address) },
	)(
		j,
		spool,
	)
}

func lcovWriter(j *job.Job, _ *os.File) job.Writer {
	counts := lcov.NewCounts(j.Table)
	choice := lcov.Choice{Include: j.Settings.IncludeSources, Exclude: j.Settings.ExcludeSources}
	return writerOf{counts, func(w io.Writer) error { return counts.WriteCoverage(w, j.Library, choice) }}
}

func profileWriter(write func(io.Writer, *profile.Profile) error) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, _ *os.File) job.Writer {
		return summedWriter{profile.Lending{Builder: profile.NewPoolingBuilder(j.Table)}, j, write}
	}
}

// summedWriter writes a format that needs only the sums.
type summedWriter struct {
	profile.Lending
	job   *job.Job
	write func(io.Writer, *profile.Profile) error
}

func (w summedWriter) Finish(out io.Writer) error {
	w.Scale(w.job.Scale())
	return w.job.WriteSums(out, &w.Profile, w.write)
}

func sampledWriter(write func(io.Writer, *profile.Profile, int) error) func(*job.Job, *os.File) job.Writer {
	return func(j *job.Job, _ *os.File) job.Writer {
		builder := profile.NewBuilder(j.Table)
		return writerOf{j.Sampling(builder), func(w io.Writer) error {
			j.WarnIfUnsampled(&builder.Profile)
			return j.WriteSums(w, &builder.Profile, func(w io.Writer, p *profile.Profile) error {
				return write(w, p, j.Settings.Depth)
			})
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

// FormatNamed returns the format that has a name or an extension, such as "events", "csv" or ".csv".
// It returns any other text as it is, for a command to refuse.
func FormatNamed(text string) Format {
	f := formatByExtension("." + text)
	asksForCompression := archive.TrimCompression(text) != text
	if f == nil || slices.Contains(Formats(), Format(text)) || asksForCompression && !f.Gzipped {
		return Format(text)
	}
	return Format(f.Name)
}
