package pipeline

import (
	"cmp"
	"io"
	"os"
	"slices"
	"time"

	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/spool"
)

// Stdio is the name of standard input as an input, and of standard output as an output.
const Stdio = job.Stdio

// DefaultSampleInterval is the thread time between samples, unless one is given.
const DefaultSampleInterval = 1000

// Frames says which calls of an emulator recording are rebuilt.
type Frames string

// The choices of frames.
const (
	MixedFrames  Frames = "mixed"  // Java frames on top of the native frames that led to them
	NativeFrames Frames = "native" // method records are ignored
	JavaFrames   Frames = "java"   // the block stream is not read
)

// KernelFrames says where the kernel's calls are shown.
type KernelFrames string

// The places for kernel frames.
const (
	KernelInline KernelFrames = "inline" // under the thread and function that entered the kernel
	KernelThread KernelFrames = "thread" // on one thread named "(kernel)"
	KernelNone   KernelFrames = "none"   // folded into their caller
)

// Ticks says what times count.
type Ticks string

// The choices of ticks.
const (
	ClockTicks Ticks = "clock" // the trace's own clock if it has one, and else instructions
	// InstructionTicks is an error for a trace that neither lists nor counts its instructions.
	InstructionTicks Ticks = "instructions"
)

// Clock says which time is summed.
type Clock string

// The clocks. Asking for one that a trace lacks is an error.
const (
	ThreadClock Clock = "thread" // the time in which a thread ran
	WallClock   Clock = "wall"   // that, and the time in which it waited
)

// Symbols says where names come from. Every field is optional.
type Symbols struct {
	Roots      []string // directories laid out like the guest's root
	Kernel     string   // a vmlinux, a System.map or a dump of /proc/kallsyms
	Dexlist    string   // a dex listing to use instead of the trace's own
	Mapping    string   // a ProGuard or R8 mapping
	ELF        string   // the program of a QEMU log, or of an event log's addresses
	MoreELF    []string // further programs beside ELF, as for a boot loader and an application
	SymbolMap  string   // the output of nm, for an event log's addresses
	NoDemangle bool     // leave C++ names mangled
}

// View says which calls are kept, and how they are shown. The zero View keeps all.
type View struct {
	Frames       Frames       // MixedFrames if empty
	KernelFrames KernelFrames // KernelInline if empty
	// Include and Exclude hold pids, "thread:NAME", ":kernel", ":libs" and names
	// of functions. Names may be globs.
	Include, Exclude []string
	Lump             []string // ":kernel" or ":libs": show the group as one function
	From, To         uint64   // a window of wall time; a To of 0 is the end
	MinDuration      uint64   // calls that last less wall time count as part of their callers
	// FromTime, ToTime and MinTime stand for those three in real time, which the trace or CPUMHz must give.
	FromTime, ToTime, MinTime time.Duration
	// Focus holds names or globs of functions, each of which must match. Only their
	// calls and what runs under them are kept.
	Focus []string
	// Inlines makes frames of the calls that the compiler has inlined, by the program's debug information.
	Inlines bool
}

// Options are the settings of a job. The zero value does what the command does
// with no flags.
type Options struct {
	Symbols
	View

	Member   string  // which trace of an archive that holds several
	Salvage  bool    // convert what can be trusted of damaged input, rather than refuse it
	Format   Format  // if empty, the output's extension decides, and else it is Dmtrace
	Ticks    Ticks   // ClockTicks if empty
	Clock    Clock   // if empty, ThreadClock unless the trace has only a wall clock
	CPUMHz   float64 // if not 0, cycles and instructions are written as microseconds at this clock rate
	SpoolDir string  // for temporary files; if empty, beside the output

	SourceDirs []string // where sources that were built elsewhere are now, for a page or a report

	// For hprof: the thread time between samples, DefaultSampleInterval if 0, and
	// how many of a stack's innermost frames are kept, 32767 if 0.
	SampleInterval uint64
	Depth          int

	Stdin    io.Reader          // what the input "-" means; os.Stdin if nil
	Stdout   io.Writer          // what the output "-" means; os.Stdout if nil
	Progress func(done float64) // if not nil, is often told the share done, from any goroutine
}

func (o *Options) check() error {
	problems := []error{
		checkChoice("--frames", o.Frames, MixedFrames, NativeFrames, JavaFrames),
		checkChoice("--kernel-frames", o.KernelFrames, KernelInline, KernelThread, KernelNone),
		checkChoice("--ticks", o.Ticks, ClockTicks, InstructionTicks),
		checkChoice("--clock", o.Clock, ThreadClock, WallClock),
		checkChoice("--format", o.Format, Formats()...),
	}
	for _, group := range o.Lump {
		problems = append(problems, checkChoice("--lump", cmp.Or(group, " "), shape.KernelGroup, shape.LibraryGroup))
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

// settings returns the options as the packages below take them, with the defaults filled in.
func (o *Options) settings() job.Settings {
	s := job.Settings{
		View: job.View{
			NoNative: o.Frames == JavaFrames, NoJava: o.Frames == NativeFrames,
			NoKernel: o.KernelFrames == KernelNone, KernelThread: o.KernelFrames == KernelThread,
			Include: o.Include, Exclude: o.Exclude, Lump: o.Lump, Focus: o.Focus,
			From: o.From, To: o.To, MinDuration: o.MinDuration, Inlines: o.Inlines,
			FromTime: o.FromTime, ToTime: o.ToTime, MinTime: o.MinTime,
		},
		Kinds:             kinds,
		Symbols:           naming.Sources(o.Symbols),
		Sharing:           naming.Sharing{Read: new(spool.FileSet)},
		SourceDirs:        o.SourceDirs,
		Member:            o.Member,
		Salvage:           o.Salvage,
		CountInstructions: o.Ticks == InstructionTicks,
		WallClock:         o.Clock == WallClock,
		ThreadClock:       o.Clock == ThreadClock,
		CPUMHz:            o.CPUMHz,
		SpoolDir:          o.SpoolDir,
		SampleInterval:    cmp.Or(o.SampleInterval, DefaultSampleInterval),
		Depth:             cmp.Or(o.Depth, hprof.MaxDepth),
		Stdin:             cmp.Or(o.Stdin, io.Reader(os.Stdin)),
		Stdout:            cmp.Or(o.Stdout, io.Writer(os.Stdout)),
		Progress:          o.Progress,
	}
	if s.Progress == nil {
		s.Progress = func(float64) {}
	}
	return s
}
