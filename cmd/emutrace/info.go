package main

import (
	"context"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var infoCommand = command{
	name:      "info",
	arguments: inputOrCommand,
	summary:   "Describe a trace: its streams, threads and files",
	example:   "emutrace info run7 -r symbols -k vmlinux",
	mostUsed:  []string{"root", "elf", "kernel", "json"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.InfoOptions
		output := outputFlag(flags)
		jsonFlag(flags, &o.JSON)
		job := func(ctx context.Context, input string) error {
			description, err := pipeline.Info(ctx, input, *output, o)
			if description != nil {
				say.Warn(description.Warnings...)
			}
			return err
		}
		return withInputOrCommand(flags, say, &o.Options, &o.Program, job)
	},
}
