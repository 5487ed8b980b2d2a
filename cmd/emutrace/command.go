package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/pipeline"
)

// command is one of the program's verbs.
type command struct {
	name, arguments  string
	summary, example string
	choices          []string // its arguments, if they are few
	mostUsed         []string // the flags that its help shows first
	// define adds the command's flags, and returns what runs once they are parsed.
	define func(*pflag.FlagSet, *terminal.Terminal) action
}

type action func(ctx context.Context, args []string) error

type inputJob func(ctx context.Context, input string) error

func commands() []command {
	return []command{convertCommand, infoCommand, reportCommand, dumpCommand, batchCommand, resymCommand,
		recordCommand, agentCommand, completionCommand(), manCommand()}
}

// version is set by the release script.
var version = ""

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return cmp.Or(version, "(development build)")
}

func wrongUsage(problem string) error { return &pipeline.UsageError{Problem: problem} }

func dispatch(ctx context.Context, say *terminal.Terminal, args []string) error {
	switch {
	case len(args) == 0:
		fmt.Fprint(os.Stderr, overview())
		return wrongUsage("no command was given")
	case args[0] == "--version" || args[0] == "version":
		_, err := fmt.Println("emutrace", versionText())
		return err
	case args[0] == "help" && len(args) > 1:
		return dispatch(ctx, say, []string{args[1], "--help"})
	case args[0] == "help" || args[0] == "--help" || args[0] == "-h":
		_, err := fmt.Print(overview())
		return err
	}
	var names []string
	for _, c := range commands() {
		if c.name == args[0] {
			return c.run(ctx, say, args[1:])
		}
		names = append(names, c.name)
	}
	return wrongUsage(fmt.Sprintf("unknown command %q; %s", args[0], pipeline.Suggest(args[0], names)))
}

func (c command) flags(say *terminal.Terminal) (*pflag.FlagSet, action) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	act := c.define(flags, say)
	flags.BoolVarP(&say.Quiet, "quiet", "q", false, "say nothing but errors")
	return flags, act
}

func (c command) run(ctx context.Context, say *terminal.Terminal, args []string) error {
	flags, act := c.flags(say)
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		_, err = fmt.Print(c.help(flags))
		return err
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && len(unknown.GetSpecifiedName()) > 1 {
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		return wrongUsage(fmt.Sprintf("%v; %s", err, pipeline.Suggest("--"+unknown.GetSpecifiedName(), names)))
	}
	if err != nil {
		return wrongUsage(fmt.Sprintf("%v; see 'emutrace %s --help'", err, c.name))
	}
	return act(ctx, flags.Args())
}

// withOneInput adds the flags of a command that reads the calls of one trace,
// and runs the job on its only argument.
func withOneInput(flags *pflag.FlagSet, say *terminal.Terminal, o *pipeline.Options, job inputJob) action {
	readingFlags(flags, o)
	memberFlag(flags, &o.Member)
	o.Progress = say.Progress
	o.Stdout = say.Stdout()
	return func(ctx context.Context, args []string) error {
		switch len(args) {
		case 0:
			return wrongUsage("no input was given")
		case 1:
			defer say.Work()()
			return job(ctx, args[0])
		}
		return wrongUsage(fmt.Sprintf("want one input, not %d (%s); 'emutrace batch' converts many",
			len(args), strings.Join(args[:2], ", ")))
	}
}
