package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/dmtrace"
	"emutrace/pipeline"
)

var resymCommand = command{
	name:      "resym",
	arguments: "INPUT...",
	summary:   "Give a .trace or hprof file new names, without its recording",
	example:   "emutrace resym app.trace -r new-symbols --mapping mapping.txt -o fixed.trace",
	mostUsed:  []string{"output", "in-place", "dry-run", "root", "kernel", "mapping"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		var o pipeline.ResymOptions
		output := outputFlag(flags)
		inPlace := flags.Bool("in-place", false, "replace each file, and those under each directory")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "list old and new names, and write nothing")
		flags.BoolVar(&o.Force, "force", false, "apply also symbols that look like another build's")
		symbolFlags(flags, &o.Symbols)
		memberFlag(flags, &o.Member)
		spoolFlag(flags, &o.SpoolDir)
		return func(ctx context.Context, args []string) error {
			switch {
			case len(args) == 0:
				return wrongUsage("no input was given")
			case *inPlace && flags.Changed("output"):
				return wrongUsage("--in-place and -o exclude each other")
			case *inPlace:
				return resymInPlace(ctx, say, args, o)
			case len(args) > 1:
				return wrongUsage("several inputs need --in-place")
			}
			summary, err := pipeline.Resym(ctx, args[0], *output, o)
			if err != nil {
				return err
			}
			say.Warn(summary.Warnings...)
			if o.DryRun {
				return sayRenamed(say, args[0], summary, true)
			}
			return sayRenamed(say, "wrote "+outputName(*output), summary, false)
		}
	},
}

func resymInPlace(ctx context.Context, say *terminal.Terminal, paths []string, o pipeline.ResymOptions) error {
	results, err := pipeline.ResymInPlace(ctx, paths, o)
	if err != nil {
		return err
	}
	failures := 0
	for _, r := range results {
		for _, warning := range r.Warnings {
			say.Warn(r.Path + ": " + warning)
		}
		if r.PassedOver {
			continue
		}
		if r.Err != nil {
			failures++
			say.Fail(r.Err)
		} else if err := sayRenamed(say, r.Path, r.ResymSummary, o.DryRun); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d files failed, and are unchanged", failures, len(results))
	}
	return nil
}

func sayRenamed(say *terminal.Terminal, subject string, summary pipeline.ResymSummary, dryRun bool) error {
	out := bufio.NewWriter(os.Stdout)
	if dryRun {
		for _, change := range summary.Changes {
			fmt.Fprintf(out, "%s -> %s\n", dmtrace.Printable(change.Old), dmtrace.Printable(change.New))
		}
		for _, name := range summary.Ambiguous {
			fmt.Fprintf(out, "ambiguous: %s\n", dmtrace.Printable(name))
		}
		subject += " (dry run)"
	}
	err := out.Flush()
	say.Say(subject + ": " + summary.String())
	return err
}
