package main

import (
	"context"
	"slices"
	"strings"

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
		output := outputsFlag(flags, &o, pipeline.Stdio, "write to `FILE`; - is stdout")
		formatFlags(flags, &o)
		base := flags.String("diff", "", "write the page of what has changed since the trace `BASE`")
		return withOneInput(flags, say, &o, func(ctx context.Context, input string) (err error) {
			var summary pipeline.Summary
			if *base != "" {
				summary, err = pipeline.ConvertChange(ctx, input, *base, *output, o)
			} else {
				summary, err = pipeline.Convert(ctx, input, *output, o)
			}
			sayWritten(say, summary)
			return err
		})
	},
}

// sayWritten tells of the outputs that were written, if any were.
func sayWritten(say *terminal.Terminal, summary pipeline.Summary) {
	if len(summary.Outputs) == 0 {
		return
	}
	say.Warn(summary.Warnings...)
	var names []string
	for _, output := range summary.Outputs {
		names = append(names, outputName(output))
	}
	line := "wrote " + strings.Join(names, ", ") + ": " + summary.String()
	if headline := summary.Ending.Headline(); headline != "" && !slices.Contains(summary.Warnings, headline) {
		line += "; " + headline
	}
	say.Say(line)
}

func outputName(output string) string {
	if output == pipeline.Stdio {
		return "stdout"
	}
	return output
}
