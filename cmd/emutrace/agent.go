package main

import (
	"context"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

var agentCommand = command{
	name:      "hprof-agent",
	arguments: "--connect HOST:PORT INPUT",
	summary:   "Play a trace to an hprof front end, in the place of a VM",
	example:   "emutrace hprof-agent --connect localhost:9000 run7 -r symbols",
	mostUsed:  []string{"connect", "speed", "root"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.AgentOptions
		address := flags.String("connect", "", "dial the front end that listens at `HOST:PORT`")
		flags.Float64Var(&o.Speed, "speed", 0,
			"play `F` million ticks a second; 1 is real time for microseconds (default: all at once)")
		clockFlags(flags, &o.Options)
		samplingFlags(flags, &o.Options)
		o.Connected = func(summary pipeline.Summary) {
			say.Warn(summary.Warnings...)
			say.Say("connected to " + *address + " with " + summary.String())
		}
		return withOneInput(flags, say, &o.Options, func(ctx context.Context, input string) error {
			return pipeline.HprofAgent(ctx, input, *address, o)
		})
	},
}
