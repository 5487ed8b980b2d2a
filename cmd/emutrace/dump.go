package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var dumpCommand = command{
	name:      "dump",
	arguments: inputOrCommand,
	summary:   "Print entries and exits, raw records, or the stacks at one time",
	example:   "emutrace dump run7 -r symbols --stack-at 1500000",
	mostUsed:  []string{"root", "elf", "stack-at", "explain"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.DumpOptions
		output := outputFlag(flags)
		flags.BoolVar(&o.Explain, "explain", false, "give the rule that opened or closed each frame")
		choiceFlag(flags, &o.Stream, "stream", "print the records of one `STREAM` of a recording",
			pipeline.DumpStreams()...)
		flags.Func("stack-at", "print every thread's stack at `TIME`, or its last one for 'end'", func(text string) error {
			at, err := parseNumber(text)
			if text == "end" {
				at = pipeline.AtEnd
			} else if err != nil {
				return errors.New("want 'end', or a whole number in the trace's unit, which 'emutrace info' gives")
			}
			o.StackAt = &at
			return nil
		})
		job := func(ctx context.Context, input string) error {
			summary, err := pipeline.Dump(ctx, input, *output, o)
			if err == nil || o.Program != nil {
				say.Warn(summary.Warnings...)
			}
			return err
		}
		return withInputOrCommand(flags, say, &o.Options, &o.Program, job)
	},
}
