package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
		flags.Lookup("output").Usage = "write to `FILE`, or many traces into a directory; - is stdout"
		inPlace := flags.Bool("in-place", false, "replace each file, and those under each directory")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "list old and new names, and write nothing")
		flags.BoolVar(&o.Force, "force", false, "apply also symbols that look like another build's")
		symbolFlags(flags, &o.Symbols)
		memberFlag(flags, &o.Member)
		spoolFlag(flags, &o.SpoolDir)
		return func(ctx context.Context, args []string) error {
			defer say.Work()()
			switch {
			case len(args) == 0:
				return wrongUsage("no input was given")
			case *inPlace && flags.Changed("output"):
				return wrongUsage("--in-place and -o exclude each other")
			case *inPlace, o.DryRun && !flags.Changed("output") && (len(args) > 1 || isDirectory(args[0])):
				results, err := pipeline.ResymInPlace(ctx, args, o)
				return cmp.Or(err, sayResults(say, results, o.DryRun))
			case wantsDirectory(args, *output):
				results, err := pipeline.ResymInto(ctx, args, *output, o)
				return cmp.Or(err, sayResults(say, results, o.DryRun))
			case len(args) > 1 || isDirectory(args[0]) && !flags.Changed("output"):
				return wrongUsage("a directory or several inputs need --in-place or -o DIR")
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

// wantsDirectory reports whether -o names a directory: it is one, it ends as one, or there are many traces to write.
func wantsDirectory(inputs []string, output string) bool {
	if output == pipeline.Stdio || output == "" {
		return false
	}
	if isDirectory(output) || os.IsPathSeparator(output[len(output)-1]) {
		return true
	}
	namesTrace := slices.ContainsFunc([]string{".trace", ".hprof"}, func(extension string) bool {
		return strings.Contains(filepath.Base(output), extension)
	})
	return !namesTrace && (len(inputs) > 1 || isDirectory(inputs[0]))
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sayResults(say *terminal.Terminal, results []pipeline.ResymResult, dryRun bool) error {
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
		} else if err := sayRenamed(say, cmp.Or(r.Output, r.Path), r.ResymSummary, dryRun); err != nil {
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
