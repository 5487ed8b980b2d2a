package main

import (
	"context"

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
		var at uint64
		timeFlag(flags, &at, "stack-at", "print every thread's stack at `TIME`")
		job := func(ctx context.Context, input string) error {
			if flags.Changed("stack-at") {
				o.StackAt = &at
			}
			summary, err := pipeline.Dump(ctx, input, *output, o)
			if err == nil || isProgramFailure(err) {
				say.Warn(summary.Warnings...)
			}
			return err
		}
		return withInputOrCommand(flags, say, &o.Options, &o.Program, job)
	},
}
