package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"emutrace/pipeline/internal/batch"
	"emutrace/pipeline/internal/format/hprof"
)

// BatchOptions are the settings of a batch. In its symbols' paths, "{dir}"
// stands for the directory that holds a trace, and "{name}" for the trace's name.
type BatchOptions struct {
	Options

	Jobs   int  // conversions at once; if 0, one for each core
	Force  bool // convert also what is up to date, and replace files that are in the way
	DryRun bool // write nothing but the report
	// Shard, from 1 to Shards, takes one stable share of the inputs. If Shards is 0, all are taken.
	Shard, Shards int
	Compress      string // "gz" or "zst", to compress the outputs
	Report        string // a file for the results as JSON Lines, or "-"
}

// Status is what became of a trace in a batch.
type Status = batch.Status

// The statuses.
const (
	Converted Status = batch.Converted
	UpToDate  Status = batch.UpToDate
	Failed    Status = batch.Failed
	Planned   Status = batch.Planned // it would be converted, but for DryRun
	// Skipped is a file that looks like a trace, was not named, and cannot be converted as asked.
	Skipped Status = batch.Skipped
)

// BatchResult is the fate of one trace, or of an input that could not be opened: its Input,
// Member, Output, Status and Error. Its [Summary] is nil unless there is an output.
type BatchResult = batch.Result

// Batch converts every trace at and under the inputs into a directory, mirroring
// their paths. A trace that fails is a result and not an error. Results are in
// order of input, with skipped files last.
func Batch(ctx context.Context, inputs []string, dir string, o BatchOptions) ([]BatchResult, error) {
	if err := o.check(inputs, dir); err != nil {
		return nil, err
	}
	return batch.Run(ctx, inputs, dir, batch.Config{
		Settings: settingsOf(
			o.Options,
		), Format: formatOf(o.Format, ""), Extension: o.extension(), Fingerprint: o.fingerprint(),
		Jobs: cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)), Force: o.Force, DryRun: o.DryRun,
		Shard: o.Shard, Shards: o.Shards, Report: o.Report,
	})
}

func (o *BatchOptions) check(inputs []string, dir string) error {
	problem := ""
	switch {
	case len(inputs) == 0:
		problem = "no input was given"
	case slices.Contains(inputs, Stdio):
		problem = "a batch cannot read stdin; 'emutrace convert -' does"
	case dir == "" || dir == Stdio:
		problem = "a batch needs a directory for its outputs: -o DIR"
	case o.Jobs < 0:
		problem = fmt.Sprintf("--jobs %d is negative", o.Jobs)
	case (o.Shard != 0 || o.Shards != 0) && (o.Shard < 1 || o.Shard > o.Shards):
		problem = fmt.Sprintf("there is no shard %d/%d; shards count from 1/N to N/N", o.Shard, o.Shards)
	case o.Member != "":
		problem = "a batch converts every member, so --member does not apply"
	default:
		return cmp.Or(checkOptions(o.Options), checkChoice("--compress", o.Compress, "gz", "zst"))
	}
	return &UsageError{Problem: problem}
}

func (o *BatchOptions) extension() string {
	return strings.TrimSuffix(formatOf(o.Format, "").Extensions[0]+"."+o.Compress, ".")
}

// fingerprint spells all that an output's bytes depend on. Defaults are left out,
// so that a flag added in a later release does not outdate a batch's outputs.
func (o *BatchOptions) fingerprint() string {
	var set []string
	add := func(name, value, unset string) {
		if value != unset && value != "" {
			set = append(set, name+"="+value)
		}
	}
	lists := map[string][]string{"root": o.Roots, "include": o.Include, "exclude": o.Exclude, "lump": o.Lump}
	for name, values := range lists {
		add(name, fmt.Sprintf("%q", values), "[]")
	}
	add("focus", fmt.Sprintf("%q", o.Focus), "[]")
	add("source-dir", fmt.Sprintf("%q", o.SourceDirs), "[]")
	add("include-source", fmt.Sprintf("%q", o.IncludeSources), "[]")
	add("exclude-source", fmt.Sprintf("%q", o.ExcludeSources), "[]")
	// Both values are spelled for a page, so that one which quotes source without having been asked is written anew.
	if o.WithSource || o.Format == HTML {
		add("with-source", fmt.Sprint(o.WithSource), "")
	}
	add("kernel", o.Kernel, "")
	add("dexlist", o.Dexlist, "")
	add("mapping", o.Mapping, "")
	add("elf", o.ELF, "")
	add("more-elf", fmt.Sprintf("%q", o.MoreELF), "[]")
	add("symbol-map", o.SymbolMap, "")
	add("no-demangle", fmt.Sprint(o.NoDemangle), "false")
	add("frames", string(o.Frames), string(MixedFrames))
	add("kernel-frames", string(o.KernelFrames), string(KernelInline))
	add("clock", string(o.Clock), "")
	add("from-time", o.FromTime.String(), "0s")
	add("to-time", o.ToTime.String(), "0s")
	add("min-time", o.MinTime.String(), "0s")
	add("inlines", fmt.Sprint(o.Inlines), "false")
	add("salvage", fmt.Sprint(o.Salvage), "false")
	add("ticks", string(o.Ticks), string(ClockTicks))
	add("from", fmt.Sprint(o.From), "0")
	add("to", fmt.Sprint(o.To), "0")
	add("min-duration", fmt.Sprint(o.MinDuration), "0")
	add("format", string(o.Format), string(Dmtrace))
	add("cpu-mhz", fmt.Sprint(o.CPUMHz), "0")
	add("sample-interval", fmt.Sprint(settingsOf(o.Options).SampleInterval), fmt.Sprint(DefaultSampleInterval))
	add("depth", fmt.Sprint(settingsOf(o.Options).Depth), fmt.Sprint(hprof.MaxDepth))
	slices.Sort(set)
	return strings.Join(set, " ") + " " + o.extension()
}
