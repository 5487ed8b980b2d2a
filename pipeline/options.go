package pipeline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"emutrace/pipeline/internal/formats/hprof"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/shape"
	"emutrace/pipeline/internal/words"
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

// Symbols says where names come from. Every field is optional.
type Symbols struct {
	Roots      []string // directories laid out like the guest's root
	Kernel     string   // a vmlinux, a System.map or a dump of /proc/kallsyms
	Dexlist    string   // a dex listing to use instead of the trace's own
	Mapping    string   // a ProGuard or R8 mapping
	ELF        string   // the program of a QEMU log, or of an event log's addresses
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
}

// Options are the settings of a job. The zero value does what the command does
// with no flags.
type Options struct {
	Symbols
	View

	Member   string  // which trace of an archive that holds several
	Salvage  bool    // convert what can be trusted of damaged input, rather than refuse it
	Format   Format  // if empty, the output's extension decides, and else it is Dmtrace
	CPUMHz   float64 // if not 0, times are written as microseconds at this clock rate
	SpoolDir string  // for temporary files; if empty, beside the output

	// For hprof: the thread time between samples, DefaultSampleInterval if 0, and
	// how many of a stack's innermost frames are kept, 32767 if 0.
	SampleInterval uint64
	Depth          int

	Stdin    io.Reader          // what the input "-" means; os.Stdin if nil
	Stdout   io.Writer          // what the output "-" means; os.Stdout if nil
	Progress func(done float64) // if not nil, is often told the share done, from any goroutine

	unpacker *naming.Unpacker // if the job opens more than one trace
}

// UsageError is a mistake in the options or arguments, found before any work is done.
type UsageError struct {
	Problem string
}

func (e *UsageError) Error() string { return e.Problem }

// checkChoice accepts an empty value, which stands for the default.
func checkChoice[T ~string](flag string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return &UsageError{fmt.Sprintf("unknown %s %q; %s", flag, value, words.Suggest(value, choices))}
}

func (o *Options) check() error {
	problems := []error{
		checkChoice("--frames", o.Frames, MixedFrames, NativeFrames, JavaFrames),
		checkChoice("--kernel-frames", o.KernelFrames, KernelInline, KernelThread, KernelNone),
		checkChoice("--format", o.Format, Formats()...),
	}
	for _, group := range o.Lump {
		problems = append(problems, checkChoice("--lump", cmp.Or(group, " "), shape.KernelGroup, shape.LibraryGroup))
	}
	_, err := parsePatterns(slices.Concat(o.Include, o.Exclude))
	switch err = cmp.Or(append(problems, err)...); {
	case err != nil:
		return err
	case o.To != 0 && o.To <= o.From:
		return &UsageError{fmt.Sprintf("--to %d is not after --from %d", o.To, o.From)}
	case o.Depth < 0 || o.Depth > hprof.MaxDepth:
		return &UsageError{fmt.Sprintf("--depth %d is not between 1 and %d", o.Depth, hprof.MaxDepth)}
	case o.CPUMHz != 0 && !(o.CPUMHz >= 0.001 && o.CPUMHz <= 1e6):
		return &UsageError{fmt.Sprintf("--cpu-mhz %v is not between 0.001 and 1000000", o.CPUMHz)}
	}
	return nil
}

func (o *Options) progress(done float64) {
	if o.Progress != nil {
		o.Progress(done)
	}
}

// settings spells all that an output's bytes depend on. Defaults are left out,
// so that a flag added in a later release does not outdate a batch's outputs.
func (o *Options) settings() string {
	var set []string
	add := func(name, value, unset string) {
		if value != unset && value != "" {
			set = append(set, name+"="+value)
		}
	}
	for name, values := range map[string][]string{"root": o.Roots, "include": o.Include, "exclude": o.Exclude, "lump": o.Lump} {
		add(name, fmt.Sprintf("%q", values), "[]")
	}
	add("kernel", o.Kernel, "")
	add("dexlist", o.Dexlist, "")
	add("mapping", o.Mapping, "")
	add("elf", o.ELF, "")
	add("symbol-map", o.SymbolMap, "")
	add("no-demangle", fmt.Sprint(o.NoDemangle), "false")
	add("frames", string(o.Frames), string(MixedFrames))
	add("kernel-frames", string(o.KernelFrames), string(KernelInline))
	add("salvage", fmt.Sprint(o.Salvage), "false")
	add("from", fmt.Sprint(o.From), "0")
	add("to", fmt.Sprint(o.To), "0")
	add("min-duration", fmt.Sprint(o.MinDuration), "0")
	add("format", string(o.Format), string(Dmtrace))
	add("cpu-mhz", fmt.Sprint(o.CPUMHz), "0")
	add("sample-interval", fmt.Sprint(cmp.Or(o.SampleInterval, DefaultSampleInterval)), fmt.Sprint(DefaultSampleInterval))
	add("depth", fmt.Sprint(o.depth()), fmt.Sprint(hprof.MaxDepth))
	slices.Sort(set)
	return strings.Join(set, " ")
}

// withPaths returns the symbols with each path changed, or left out if it becomes "".
func (s Symbols) withPaths(change func(string) string) Symbols {
	roots := s.Roots
	s.Roots = nil
	for _, root := range roots {
		if root = change(root); root != "" {
			s.Roots = append(s.Roots, root)
		}
	}
	for _, file := range []*string{&s.Kernel, &s.Dexlist, &s.Mapping, &s.ELF, &s.SymbolMap} {
		*file = change(*file)
	}
	return s
}

func (s Symbols) files() (paths []string) {
	s.withPaths(func(path string) string {
		paths = append(paths, path)
		return path
	})
	return paths
}

func (s Symbols) sources() naming.Sources { return naming.Sources(s) }

// Suggest words the end of a [UsageError]: which choice a mistyped word
// resembles, or else what the choices are.
func Suggest(typed string, choices []string) string { return words.Suggest(typed, choices) }
