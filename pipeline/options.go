package pipeline

import (
	"cmp"
	"io"
	"os"
	"slices"

	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/spool"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

// Stdio is the name of standard input as an input, and of standard output as an output.
const Stdio = job.Stdio

// DefaultSampleInterval is the thread time between samples, unless one is given.
const DefaultSampleInterval = 1000

// The settings of a job, which package [option] describes.
type (
	Frames       = option.Frames
	KernelFrames = option.KernelFrames
	Ticks        = option.Ticks
	Clock        = option.Clock
	Symbols      = option.Symbols
	View         = option.View
	Options      = option.Options
	Format       = option.Format
	Recorder     = option.Recorder
	Limit        = option.Limit
	Program      = option.Program
)

// Their choices.
const (
	MixedFrames      = option.MixedFrames
	NativeFrames     = option.NativeFrames
	JavaFrames       = option.JavaFrames
	KernelInline     = option.KernelInline
	KernelThread     = option.KernelThread
	KernelNone       = option.KernelNone
	ClockTicks       = option.ClockTicks
	InstructionTicks = option.InstructionTicks
	ThreadClock      = option.ThreadClock
	WallClock        = option.WallClock
	Dmtrace          = option.Dmtrace
	DmtraceV2        = option.DmtraceV2
	HTML             = option.HTML
	Perfetto         = option.Perfetto
	Speedscope       = option.Speedscope
	Pprof            = option.Pprof
	Folded           = option.Folded
	Callgrind        = option.Callgrind
	Hprof            = option.Hprof
	HprofText        = option.HprofText
	Events           = option.Events
	Lcov             = option.Lcov
	Emurun           = option.Emurun
	PluginRecorder   = option.PluginRecorder
	LogRecorder      = option.LogRecorder
)

// checkOptions is for the jobs that have one output.
func checkOptions(o Options) error {
	if len(o.MoreOutputs) > 0 {
		return job.Usagef("only a conversion or a recording has more than one output")
	}
	return checkSettings(o)
}

func checkSettings(o Options) error {
	problems := []error{
		checkChoice("--frames", o.Frames, MixedFrames, NativeFrames, JavaFrames),
		checkChoice("--kernel-frames", o.KernelFrames, KernelInline, KernelThread, KernelNone),
		checkChoice("--ticks", o.Ticks, ClockTicks, InstructionTicks),
		checkChoice("--clock", o.Clock, ThreadClock, WallClock),
		checkChoice("--format", o.Format, Formats()...),
	}
	for _, group := range o.Lump {
		problems = append(problems, checkChoice("--lump", cmp.Or(group, " "), filter.KernelGroup, filter.LibraryGroup))
	}
	for _, dir := range o.SourceDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return job.Usagef("--source-dir %s is not a directory", dir)
		}
	}
	_, patternErr := job.ParsePatterns(slices.Concat(o.Include, o.Exclude))
	switch err := cmp.Or(append(problems, patternErr)...); {
	case err != nil:
		return err
	case slices.Contains(o.Focus, ""):
		return job.Usagef("--focus is empty: want a function's name or a glob")
	case o.To != 0 && o.To <= o.From:
		return job.Usagef("--to %d is not after --from %d", o.To, o.From)
	case min(o.FromTime, o.ToTime, o.MinTime) < 0:
		return job.Usagef("--from, --to and --min-duration cannot be negative")
	case o.From != 0 && o.FromTime != 0, o.To != 0 && o.ToTime != 0, o.MinDuration != 0 && o.MinTime != 0:
		return job.Usagef("a time is given both in the trace's unit and in real time")
	case o.ToTime != 0 && o.ToTime <= o.FromTime:
		return job.Usagef("--to %v is not after --from %v", o.ToTime, o.FromTime)
	case o.Depth < 0 || o.Depth > hprof.MaxDepth:
		return job.Usagef("--depth %d is not between 1 and %d", o.Depth, hprof.MaxDepth)
	case o.CPUMHz != 0 && !(o.CPUMHz >= 0.001 && o.CPUMHz <= 1e6):
		return job.Usagef("--cpu-mhz %v is not between 0.001 and 1000000", o.CPUMHz)
	}
	return nil
}

// settingsOf fills in the defaults.
func settingsOf(o Options) job.Settings {
	o.SampleInterval = cmp.Or(o.SampleInterval, DefaultSampleInterval)
	o.Depth = cmp.Or(o.Depth, hprof.MaxDepth)
	o.Stdin = cmp.Or(o.Stdin, io.Reader(os.Stdin))
	o.Stdout = cmp.Or(o.Stdout, io.Writer(os.Stdout))
	if o.Progress == nil {
		o.Progress = func(float64) {}
	}
	return job.Settings{Options: o, Kinds: kinds, Sharing: symbolize.Sharing{Read: new(spool.FileSet)}}
}
