package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"emutrace/pipeline"
)

// choicesAnnotation holds the values of a flag that has few.
const choicesAnnotation = "choices"

// choiceFlag defines a flag with few values. The pipeline checks them.
func choiceFlag[T ~string](flags *pflag.FlagSet, value *string, name, usage string, choices ...T) {
	var names []string
	for _, choice := range choices {
		names = append(names, string(choice))
	}
	flags.StringVar(value, name, "", usage+": "+strings.Join(names, ", "))
	flags.Lookup(name).Annotations = map[string][]string{choicesAnnotation: names}
}

// formatValue takes a format's extension as well as its name.
type formatValue pipeline.Format

func (v *formatValue) String() string { return string(*v) }
func (*formatValue) Type() string     { return "string" }

func (v *formatValue) Set(text string) error {
	*v = formatValue(pipeline.FormatNamed(text))
	return nil
}

// timeFlag takes a number in the trace's unit, or a time with a unit of its own.
func timeFlag(flags *pflag.FlagSet, ticks *uint64, length *time.Duration, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		if number, err := parseNumber(text); err == nil {
			*ticks, *length = number, 0
			return nil
		}
		parsed, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || parsed < 0 {
			return errors.New("want a whole number in the trace's unit, which 'emutrace info' gives, " +
				"or a time such as 1.5s, 200ms or 50us")
		}
		*ticks, *length = 0, parsed
		return nil
	})
}

// parseNumber takes a number as the commands print it, with or without commas, or in hex.
func parseNumber(text string) (uint64, error) {
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		return strconv.ParseUint(digits, 16, 64)
	}
	if grouped.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	return strconv.ParseUint(text, 10, 64)
}

var grouped = regexp.MustCompile(`^\d{1,3}(,\d{3})+$`)

// elfFiles is the value of --elf.
type elfFiles struct{ *pipeline.Symbols }

func (e elfFiles) String() string { return e.ELF }

func (elfFiles) Type() string { return "string" }

func (e elfFiles) Set(file string) error {
	if e.ELF == "" {
		e.ELF = file
	} else if file != "" {
		e.MoreELF = append(e.MoreELF, file)
	}
	return nil
}

func symbolFlags(flags *pflag.FlagSet, s *pipeline.Symbols) {
	flags.StringArrayVarP(&s.Roots, "root", "r", nil, "look for the guest's files under `DIR` (repeatable)")
	flags.StringVarP(&s.Kernel, "kernel", "k", "", "the kernel's symbols: a vmlinux, System.map or kallsyms `FILE`")
	flags.StringVar(&s.Dexlist, "dexlist", "", "Java names from the listing in `FILE`, not the trace's own")
	flags.StringVar(&s.Mapping, "mapping", "", "undo obfuscation by the ProGuard or R8 mapping in `FILE`")
	flags.Var(elfFiles{s}, "elf", "the program or firmware that ran is the ELF `FILE` (repeatable)")
	flags.StringVar(&s.SymbolMap, "symbol-map", "", "name an event log's addresses by the output of nm in `FILE`")
	flags.BoolVarP(&s.NoDemangle, "no-demangle", "m", false, "leave C++ names mangled")
}

func viewFlags(flags *pflag.FlagSet, v *pipeline.View) {
	choiceFlag(flags, (*string)(&v.Frames), "frames", "`WHICH` frames to rebuild (default: the first)",
		pipeline.MixedFrames, pipeline.NativeFrames, pipeline.JavaFrames)
	choiceFlag(flags, (*string)(&v.KernelFrames), "kernel-frames", "`WHERE` kernel frames go (default: the first)",
		pipeline.KernelInline, pipeline.KernelThread, pipeline.KernelNone)
	flags.BoolVar(&v.Inlines, "inlines", false, "show inlined calls as frames; the program must be built with -g")
	flags.StringArrayVar(&v.Focus, "focus", nil,
		"keep only the calls of `FUNCTION`, a name or glob, and what runs under them (repeatable)")
	flags.StringArrayVarP(&v.Include, "include", "i", nil,
		"keep only `WHAT`: a pid, thread:NAME, :kernel, :libs, or a function's name or glob (repeatable)")
	flags.StringArrayVarP(&v.Exclude, "exclude", "e", nil, "remove `WHAT`, as for --include (repeatable)")
	flags.StringArrayVarP(&v.Lump, "lump", "l", nil, "show a `GROUP` as one function: :kernel or :libs (repeatable)")
	timeFlag(flags, &v.From, &v.FromTime, "from",
		"start at `TIME`: 1.5s, 200ms, 50us, or a number in the trace's unit")
	timeFlag(flags, &v.To, &v.ToTime, "to", "stop at `TIME`")
	timeFlag(flags, &v.MinDuration, &v.MinTime, "min-duration",
		"drop calls that last less than `TIME`; it goes to their callers")
}

// readingFlags are those of every command that reads calls from a trace.
func readingFlags(flags *pflag.FlagSet, o *pipeline.Options) {
	symbolFlags(flags, &o.Symbols)
	viewFlags(flags, &o.View)
	choiceFlag(flags, (*string)(&o.Ticks), "ticks", "`WHAT` a simulator's times count (default: the first)",
		pipeline.ClockTicks, pipeline.InstructionTicks)
	flags.BoolVar(&o.Salvage, "salvage", false, "use what can be trusted of a cut or corrupt input")
	spoolFlag(flags, &o.SpoolDir)
}

func spoolFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "spool-dir", "", "keep temporary data in `DIR` (default: beside the output)")
}

func memberFlag(flags *pflag.FlagSet, member *string) {
	flags.StringVar(member, "member", "", "read the trace at `PATH` in an archive that holds several")
}

func sourceDirFlag(flags *pflag.FlagSet, o *pipeline.Options) {
	flags.StringArrayVar(&o.SourceDirs, "source-dir", nil,
		"look under `DIR` for sources that were built elsewhere (repeatable)")
}

func formatFlags(flags *pflag.FlagSet, o *pipeline.Options) {
	flags.BoolVar(&o.WithSource, "with-source", false, "let a page quote the source files that the program names")
	sourceDirFlag(flags, o)
	flags.StringArrayVar(&o.IncludeSources, "include-source", nil, "cover only the sources that match `PATH` (repeatable)")
	flags.StringArrayVar(&o.ExcludeSources, "exclude-source", nil, "cover no sources that match `PATH` (repeatable)")
	choiceFlag(flags, (*string)(&o.Format), "format",
		"the output's `FORMAT` (default: by its extension, else the first)", pipeline.Formats()...)
	flags.Lookup("format").Value = (*formatValue)(&o.Format)
	clockFlags(flags, o)
	samplingFlags(flags, o)
}

func samplingFlags(flags *pflag.FlagSet, o *pipeline.Options) {
	positiveFlag(flags, &o.SampleInterval, "sample-interval", fmt.Sprintf(
		"for hprof, sample each thread every `TICKS` of its time (default: %d)", pipeline.DefaultSampleInterval))
	positiveFlag(flags, &o.Depth, "depth", "for hprof, keep the innermost `N` frames (default: the most, 32767)")
}

// positiveFlag is for the options whose 0 stands for a default.
func positiveFlag[N int | uint64](flags *pflag.FlagSet, value *N, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		number, err := parseNumber(text)
		*value = N(number)
		if err != nil || *value <= 0 {
			return errors.New("want a whole number from 1 up")
		}
		return nil
	})
}

func clockFlags(flags *pflag.FlagSet, o *pipeline.Options) {
	choiceFlag(flags, (*string)(&o.Clock), "clock", "`WHICH` time to sum (default: the first that the trace has)",
		pipeline.ThreadClock, pipeline.WallClock)
	flags.Float64Var(&o.CPUMHz, "cpu-mhz", 0, "give real time at a clock rate of `F` MHz, not cycles")
}

func jsonFlag(flags *pflag.FlagSet, asJSON *bool) {
	flags.BoolVar(asJSON, "json", false, "write JSON, not text")
}

// oneOutput is the value of -o in a command that has one output. It refuses a second rather than drop the first.
type oneOutput struct {
	path  string
	isSet bool
}

func (o *oneOutput) String() string { return o.path }

func (*oneOutput) Type() string { return "string" }

func (o *oneOutput) Set(path string) error {
	if o.isSet {
		return errors.New("this command has one output; convert and record take several")
	}
	*o = oneOutput{path, true}
	return nil
}

func oneOutputFlag(flags *pflag.FlagSet, unset, usage string) *string {
	output := &oneOutput{path: unset}
	flags.VarP(output, "output", "o", usage)
	return &output.path
}

func outputFlag(flags *pflag.FlagSet) *string {
	return oneOutputFlag(flags, pipeline.Stdio, "write to `FILE`; - is stdout")
}

// outputs is the value of -o in a command that converts. All but the first go to the options.
type outputs struct {
	oneOutput
	*pipeline.Options
}

func (o *outputs) Set(path string) error {
	if o.isSet {
		o.MoreOutputs = append(o.MoreOutputs, path)
		return nil
	}
	return o.oneOutput.Set(path)
}

func outputsFlag(flags *pflag.FlagSet, o *pipeline.Options, unset, usage string) (first *string) {
	all := &outputs{oneOutput{path: unset}, o}
	flags.VarP(all, "output", "o", usage+" (repeatable: all come from one pass)")
	return &all.path
}
