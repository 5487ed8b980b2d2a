package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

// How many rows a report has as text, unless told.
const (
	defaultFunctions = 30
	defaultTreeRows  = 100
)

var reportCommand = command{
	name:      "report",
	arguments: inputOrCommand,
	summary:   "Show where the time went, or what has changed",
	example:   "emutrace report run7 -r symbols --callers memcpy",
	mostUsed:  []string{"root", "elf", "top", "tree", "callers", "focus", "lines", "interrupts", "diff", "fail-over"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.ReportOptions
		output := outputFlag(flags)
		jsonFlag(flags, &o.JSON)
		flags.IntVar(&o.Top, "top", 0, fmt.Sprintf("show `N` rows; 0 is all (default: %d, %d of a tree, all as JSON)",
			defaultFunctions, defaultTreeRows))
		choiceFlag(flags, (*string)(&o.Sort), "sort", "sort by `WHAT` (default: the first)",
			pipeline.ByExclusive, pipeline.ByInclusive, pipeline.ByCalls, pipeline.ByName)
		flags.BoolVar(&o.Tree, "tree", false, "show the call tree")
		flags.StringVar(&o.Callers, "callers", "", "show the callers and callees of the functions that match `NAME`")
		flags.BoolVar(&o.Interrupts, "interrupts", false, "show each interrupt handler's count and lengths")
		flags.BoolVar(&o.Lines, "lines", false, "show the hottest source lines")
		flags.StringVar(&o.Annotate, "annotate", "", "show the source of `FUNCTION`, with the cost of each line")
		sourceDirFlag(flags, &o.Options)
		flags.StringVar(&o.Diff, "diff", "", "show what has changed since the trace `BASE`")
		flags.BoolVar(&o.Each, "each", false, "with --diff, judge each function of --focus by itself")
		flags.BoolVar(&o.Markdown, "markdown", false, "with --diff, write a summary for a review")
		const failOverUsage = "with --diff, exit 1 if total time grew by more than `PERCENT`"
		flags.Func("fail-over", failOverUsage, func(text string) error {
			percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
			o.FailOver = &percent
			return err
		})
		clockFlags(flags, &o.Options)
		job := func(ctx context.Context, input string) error {
			if !flags.Changed("top") && !o.JSON {
				o.Top = defaultFunctions
				if o.Tree {
					o.Top = defaultTreeRows
				}
			}
			report, err := pipeline.Report(ctx, input, *output, o)
			if report != nil {
				say.Warn(report.Warnings...)
			}
			if report != nil && report.Base != nil {
				for _, warning := range report.Base.Warnings {
					say.Warn(o.Diff + ": " + warning)
				}
			}
			return err
		}
		return withInputOrCommand(flags, say, &o.Options, &o.Program, job)
	},
}
