package main

import (
	"context"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var convertCommand = command{
	name:      "convert",
	arguments: "INPUT",
	summary:   "Rebuild a trace's calls and write them for a viewer",
	example:   "emutrace convert run7 -r symbols -k vmlinux -o run7.trace",
	mostUsed:  []string{"output", "format", "root", "elf", "kernel", "mapping", "focus", "inlines"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.Options
		output := outputFlag(flags)
		formatFlags(flags, &o)
		return withOneInput(flags, say, &o, func(ctx context.Context, input string) error {
			summary, err := pipeline.Convert(ctx, input, *output, o)
			if err == nil {
				sayWritten(say, *output, summary)
			}
			return err
		})
	},
}

func sayWritten(say *terminal.Terminal, output string, summary pipeline.Summary) {
	say.Warn(summary.Warnings...)
	say.Say("wrote " + outputName(output) + ": " + summary.String())
}

func outputName(output string) string {
	if output == pipeline.Stdio {
		return "stdout"
	}
	return output
}
