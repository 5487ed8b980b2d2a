package pipeline

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/report"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/internal/words"
)

// Order is what a report's functions are sorted by.
type Order = report.Order

// The orders. All but ByName put the largest first.
const (
	ByExclusive Order = report.ByExclusive
	ByInclusive Order = report.ByInclusive
	ByCalls     Order = report.ByCalls
	ByName      Order = report.ByName
)

// ReportOptions are the settings of [Report]. Tree, Callers, Interrupts, Lines and Annotate exclude each other.
// Diff goes with Tree or Callers.
type ReportOptions struct {
	Options

	Top     int    // the most functions, or calls of a tree; 0 is all
	Sort    Order  // ByExclusive if empty
	Tree    bool   // give the call tree
	Callers string // give only the functions that match this name or glob, with their callers and callees
	Diff    string // give only what has changed since the trace at this path
	// FailOver, if not nil, is the percentage by which Time may have grown since Diff.
	FailOver *float64
	Each     bool // judge each function that Focus matches by itself
	JSON     bool // write JSON, not text
	Markdown bool // write a summary of Diff for a review
	HTML     bool // write the page of Diff

	Interrupts bool // give each interrupt handler's count and lengths

	Lines    bool   // give the hottest source lines
	Annotate string // give only the functions that match this name or glob, with their source

	Program *Program // if not nil, is recorded in place of an input
}

// Profile is where a trace's time went: an embedded [Summary], and its Functions or its Tree, each a list
// of [Function]. Omitted counts the rows that Top left out. Base is the summary of the trace that it was
// compared with, or nil. Beside that it has Causes ([Cause]), and with Each, Benchmarks ([Benchmark]). If they were
// asked for, it has Interrupts ([Interrupt]) and InterruptCallees ([InterruptCallee]) instead, or Lines ([Line]) and
// the time WithoutLine.
type Profile = report.Profile

// Function is the Name, Class, Kind and embedded [Cost] of one function, with its Depth in a tree, any
// Callers, Callees and Source ([Line]), and Base, its cost in the trace that it was compared with.
type Function = report.Function

// Cause is a Path of calls, the part of the whole Change that arises there, and Why in words.
type Cause = report.Cause

// Benchmark is the Name, Time and Calls of a function in focus, its BaseTime and BaseCalls, its ChangePercent and its
// Verdict.
type Benchmark = report.Benchmark

// Line is the File, Line and Text of some source, the Exclusive time that a Function spent on it, also as
// ExclusivePercent, and the Count of its most executed instruction. In a function's Source, Callees is the
// time in what it calls.
type Line = report.Line

// Cost is the number of some Calls and their Exclusive and Inclusive time, also as ExclusivePercent and
// InclusivePercent.
type Cost = report.Cost

// Interrupt is a handler's Name, the Count of its interrupts, and their Least, Mean and Greatest length,
// which includes nested interrupts.
type Interrupt = report.Interrupt

// InterruptCallee is an embedded [Interrupt] for those of a Handler's interrupts in which the function Name ran.
type InterruptCallee = report.InterruptCallee

// ErrSlower is wrapped by the error of a report that passes FailOver. The report
// is still written and returned.
var ErrSlower = report.ErrSlower

// ErrPartial is wrapped instead if either run is not whole, as one that ended early looks faster.
var ErrPartial = report.ErrPartial

// Report sums the calls in the trace at input. Unless output is "", it also
// writes the result there.
func Report(ctx context.Context, input, output string, o ReportOptions) (*Profile, error) {
	if err := cmp.Or(o.check(), o.checkDiff(input), o.checkLines(), checkOptions(o.Options)); err != nil {
		return nil, err
	}
	settings := settingsOf(o.Options)
	out := settings.Output(output)
	out.Optional = true
	settings.Sharing.Read.Add(job.InputFiles(o.Diff)...)
	// Both traces may need symbols that come through a pipe.
	settings.Sharing.Unpacker = symbolize.NewUnpacker(ctx, cmp.Or(o.SpoolDir, out.SpoolDir()))
	defer settings.Sharing.Unpacker.Close()
	query := report.Query{
		Top: o.Top, Sort: o.Sort, Tree: o.Tree, Callers: o.Callers, Interrupts: o.Interrupts,
		Lines: o.Lines, Annotate: o.Annotate, Compares: o.Diff != "", Each: o.Each,
	}
	settings.FocusMayMiss = o.Each
	settings.Lines = query.WantsLines()
	// The base comes first, so that a mistake in it does not cost a run of the program.
	var base, result *Profile
	if o.Diff != "" {
		var err error
		base, err = query.ReadBase(ctx, o.Diff, out, settings)
		if err != nil {
			return nil, err
		}
	}
	err := withJob(ctx, input, o.Program, out, settings, func(j *job.Job) (err error) {
		result, err = o.report(ctx, j, query, base, out)
		return err
	})
	return result, err
}

func (o *ReportOptions) report(
	ctx context.Context, j *job.Job, query report.Query, base *Profile, out job.Output,
) (*Profile, error) {
	result, err := query.Sum(ctx, j)
	if err == nil && base != nil {
		err = query.Compare(result, base, o.Diff, j.Settings)
	}
	if err != nil {
		return nil, err
	}
	query.Rank(result)
	var verdict error
	if o.FailOver != nil {
		verdict = report.Judge(result, *o.FailOver)
	}
	numbers := report.InNumbers(result, o.CPUMHz)
	err = out.Write(ctx, func(w io.Writer) error {
		switch {
		case o.JSON:
			return words.WriteJSON(w, numbers, "  ")
		case o.Markdown:
			return report.WriteMarkdown(w, report.InText(result, o.CPUMHz), o.FailOver != nil, verdict)
		case o.HTML:
			return report.WritePage(w, result, j.Title()+" against "+filepath.Base(job.InputName(o.Diff)), o.CPUMHz)
		}
		return query.WriteText(w, report.InText(result, o.CPUMHz))
	})
	if err != nil {
		return nil, err
	}
	return numbers, verdict
}

func (o *ReportOptions) check() error {
	switch {
	case o.Top < 0:
		return job.Usagef("--top %d is negative", o.Top)
	case o.Tree && o.Callers != "":
		return job.Usagef("--tree and --callers exclude each other")
	case o.Interrupts && (o.Tree || o.Callers+o.Diff != ""):
		return job.Usagef("--interrupts excludes --tree, --callers and --diff")
	case o.Tree && cmp.Or(o.Sort, ByInclusive) != ByInclusive:
		return job.Usagef("a tree is always sorted by inclusive time")
	}
	return checkChoice("--sort", o.Sort, ByExclusive, ByInclusive, ByCalls, ByName)
}

func (o *ReportOptions) checkDiff(input string) error {
	switch {
	case o.FailOver != nil && o.Diff == "":
		return job.Usagef("--fail-over needs a trace to compare with: --diff BASE")
	case (o.Each || o.Markdown || o.HTML) && o.Diff == "":
		return job.Usagef("--each and --markdown need a trace to compare with: --diff BASE")
	case o.Each && len(o.Focus) == 0:
		return job.Usagef("--each judges the functions of --focus; name them, as in --focus 'bench_*'")
	case o.Markdown && (o.JSON || o.HTML || o.Tree || o.Callers != ""):
		return job.Usagef("--markdown excludes --json, --tree and --callers")
	case o.FailOver != nil && !(*o.FailOver >= 0):
		return job.Usagef("--fail-over %v is not a percentage from 0 up", *o.FailOver)
	case o.Diff == Stdio && input == Stdio:
		return job.Usagef("stdin cannot be both of the traces")
	case o.Diff == Stdio && o.Program != nil:
		return job.Usagef("stdin is the program's own, so it cannot be the base")
	}
	return nil
}

func (o *ReportOptions) checkLines() error {
	switch wantsLines := o.Lines || o.Annotate != ""; {
	case o.Lines && o.Annotate != "":
		return job.Usagef("--lines and --annotate exclude each other")
	case wantsLines && o.Diff != "":
		return job.Usagef("--diff compares functions, as an edit renumbers lines; leave out --lines and --annotate")
	case wantsLines && (o.Tree || o.Interrupts || o.Callers != ""):
		return job.Usagef("--lines and --annotate exclude --tree, --callers and --interrupts")
	case o.Lines && cmp.Or(o.Sort, ByExclusive) != ByExclusive:
		return job.Usagef("lines are always sorted by exclusive time")
	case !wantsLines && len(o.SourceDirs) > 0:
		return job.Usagef("--source-dir needs --lines or --annotate")
	}
	return nil
}
