package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"emutrace/cmd/internal/terminal"
	"emutrace/dmtrace"
	"emutrace/pipeline"
)

var batchCommand = command{
	name:      "batch",
	arguments: "INPUT... -o DIR",
	summary:   "Convert every trace in directories and archives",
	example:   "emutrace batch shelf -r '{dir}/symbols' -k '{dir}/vmlinux' -o converted",
	mostUsed:  []string{"output", "format", "root", "kernel", "jobs", "dry-run"},
	define: func(flags *pflag.FlagSet, say *terminal.Terminal) action {
		o := pipeline.BatchOptions{Options: pipeline.Options{Progress: say.Progress}}
		dir := oneOutputFlag(flags, "", "write under `DIR`, mirroring the inputs' paths")
		flags.IntVarP(&o.Jobs, "jobs", "j", 0, "convert `N` traces at once (default: one for each core)")
		flags.BoolVar(&o.Force, "force", false,
			"convert also what is up to date, and replace files in the way (never an input)")
		flags.BoolVarP(&o.DryRun, "dry-run", "n", false, "show the plan, and convert nothing")
		shard := flags.String("shard", "", "take only share `I/N` of the inputs, from 1/N to N/N")
		flags.StringVar(&o.Report, "report", "", "write the results to `FILE` as JSON Lines; - is stdout")
		choiceFlag(flags, &o.Compress, "compress", "compress the outputs with `CODEC`", "gz", "zst")
		formatFlags(flags, &o.Options)
		readingFlags(flags, &o.Options)
		return func(ctx context.Context, inputs []string) (err error) {
			o.Shard, o.Shards, err = parseShard(*shard)
			if err != nil {
				return err
			}
			defer say.Work()()
			results, err := pipeline.Batch(ctx, inputs, *dir, o)
			if err != nil {
				return err
			}
			say.ClearProgress()
			showsTable := o.Report != pipeline.Stdio && !say.Quiet
			if showsTable {
				err = printResults(os.Stdout, results)
			}
			return cmp.Or(sayTotals(say, results, !showsTable, o.Report), err)
		}
	},
}

func parseShard(text string) (shard, shards int, err error) {
	if text == "" {
		return 0, 0, nil
	}
	first, second, _ := strings.Cut(text, "/")
	shard, err = strconv.Atoi(first)
	shards, _ = strconv.Atoi(second)
	if err != nil || shards < 1 {
		return 0, 0, wrongUsage(fmt.Sprintf("--shard wants I/N, such as 2/8, not %q", text))
	}
	return shard, shards, nil
}

// printResults puts failures last, where they are seen.
func printResults(out io.Writer, results []pipeline.BatchResult) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STATUS\tUNNAMED\tTRACE\tOUTPUT")
	for _, r := range results {
		unnamed := "-"
		if r.Summary != nil {
			unnamed = fmt.Sprintf("%.1f%%", r.UnnamedPercent)
		}
		if r.Error == "" {
			status := strings.ReplaceAll(string(r.Status), "-", " ")
			trace := dmtrace.Printable(filepath.Join(r.Input, r.Member))
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", status, unnamed, trace, dmtrace.Printable(r.Output))
		}
	}
	for _, r := range results {
		if r.Error != "" {
			fmt.Fprintf(table, "%s\t-\t%s\n", r.Status, dmtrace.Printable(r.Error))
		}
	}
	return table.Flush()
}

// sayTotals returns the totals as an error if any trace failed.
func sayTotals(say *terminal.Terminal, results []pipeline.BatchResult, namingFailures bool, report string) error {
	count := map[pipeline.Status]int{}
	warned := 0
	for _, r := range results {
		count[r.Status]++
		if r.Status == pipeline.Failed && namingFailures {
			say.Fail(errors.New(r.Error))
		} else if r.Status == pipeline.Converted && len(r.Warnings) > 0 {
			warned++
		}
	}
	if warned > 0 {
		say.Warn(
			fmt.Sprintf("%d of the converted traces had warnings; %s has them", warned,
				outputName(cmp.Or(report, "--report FILE"))),
		)
	}
	for _, r := range results {
		switch {
		case r.Summary == nil:
		case r.Partial != "":
			say.Warn(r.Output + " is partial: " + r.Partial)
		case r.Ending.Reason != "":
			say.Warn(r.Output + ": " + r.Ending.Reason)
		}
	}
	done := pipeline.Converted
	if count[pipeline.Planned] > 0 {
		done = pipeline.Planned
	}
	totals := fmt.Sprintf("%d %s, %d up to date, %d failed",
		count[done], done, count[pipeline.UpToDate], count[pipeline.Failed])
	if count[pipeline.Skipped] > 0 {
		totals += fmt.Sprintf(", %d skipped", count[pipeline.Skipped])
	}
	if count[pipeline.Failed] > 0 {
		return errors.New(totals)
	}
	say.Say(totals)
	return nil
}
