// Package option has the settings of package pipeline's jobs, which that package also has under the same names.
// Each is one field, from the command's flag to its use.
package option

import (
	"io"
	"time"
)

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

	// MoreOutputs are written in the same pass as the output of Convert or Record, each in the format that its name
	// promises. Format is then for the outputs whose names promise none.
	MoreOutputs []string

	WithSource bool     // a page quotes the source files that the debug information names
	SourceDirs []string // where sources that were built elsewhere are now, for such a page or a report

	// For coverage: globs, folders or files. With none to include, those are all sources but the toolchain's.
	IncludeSources, ExcludeSources []string

	// For hprof: the thread time between samples, DefaultSampleInterval if 0, and
	// how many of a stack's innermost frames are kept, 32767 if 0.
	SampleInterval uint64
	Depth          int

	Stdin    io.Reader          // what the input "-" means; os.Stdin if nil
	Stdout   io.Writer          // what the output "-" means; os.Stdout if nil
	Progress func(done float64) // if not nil, is often told the share done, from any goroutine
}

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
	Emurun     Format = "emurun" // the run itself, which every job can read again
)
