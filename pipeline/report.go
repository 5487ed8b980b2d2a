package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/naming"
	"emutrace/pipeline/internal/report"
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

// ReportOptions are the settings of [Report]. Tree, Callers, Diff, Interrupts, Lines and Annotate
// exclude each other.
type ReportOptions struct {
	Options

	Top     int    // the most functions, or calls of a tree; 0 is all
	Sort    Order  // ByExclusive if empty
	Tree    bool   // give the call tree
	Callers string // give only the functions that match this name or glob, with their callers and callees
	Diff    string // give only what has changed since the trace at this path
	// FailOver, if not nil, is the percentage by which Time may have grown since Diff.
	FailOver *float64
	JSON     bool // write JSON, not text

	Interrupts bool // give each interrupt handler's count and lengths

	Lines    bool   // give the hottest source lines
	Annotate string // give only the functions that match this name or glob, with their source

	Program *Program // if not nil, is recorded in place of an input
}

// Profile is where a trace's time went: an embedded [Summary], and its Functions or its Tree, each a list
// of [Function]. Omitted counts the rows that Top left out. Base is the summary of the trace that it was
// compared with, or nil. If they were asked for, it has Interrupts ([Interrupt]) and InterruptCallees
// ([InterruptCallee]) instead, or Lines ([Line]) and the time WithoutLine.
type Profile = report.Profile

// Function is the Name, Class, Kind and embedded [Cost] of one function, with its Depth in a tree, any
// Callers, Callees and Source ([Line]), and Base, its cost in the trace that it was compared with.
type Function = report.Function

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

// ErrPartial is wrapped instead if either trace is partial, as a run that died early looks faster.
var ErrPartial = report.ErrPartial

// Report sums the calls in the trace at input. Unless output is "", it also
// writes the result there.
func Report(ctx context.Context, input, output string, o ReportOptions) (*Profile, error) {
	if err := cmp.Or(o.check(input), o.checkLines(), o.Options.check()); err != nil {
		return nil, err
	}
	settings := o.settings()
	out := settings.Output(output)
	out.Optional = true
	settings.Sharing.Read.Add(job.InputFiles(o.Diff)...)
	// Both traces may need symbols that come through a pipe.
	settings.Sharing.Unpacker = naming.NewUnpacker(ctx, cmp.Or(o.SpoolDir, out.SpoolDir()))
	defer settings.Sharing.Unpacker.Close()
	query := report.Query{
		Top: o.Top, Sort: o.Sort, Tree: o.Tree, Callers: o.Callers, Interrupts: o.Interrupts,
		Lines: o.Lines, Annotate: o.Annotate,
	}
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
		err = report.Compare(result, base, o.Diff)
	}
	if err != nil {
		return nil, err
	}
	query.Rank(result)
	err = out.Write(ctx, func(w io.Writer) error {
		if o.JSON {
			return words.WriteJSON(w, result, "  ")
		}
		return query.WriteText(w, result)
	})
	if err != nil {
		return nil, err
	}
	if o.FailOver != nil {
		err = report.Judge(result, *o.FailOver)
	}
	return result, err
}

func (o *ReportOptions) check(input string) error {
	problem := ""
	switch {
	case o.Top < 0:
		problem = fmt.Sprintf("--top %d is negative", o.Top)
	case o.Tree && o.Callers+o.Diff != "" || o.Callers != "" && o.Diff != "":
		problem = "--tree, --callers and --diff exclude each other"
	case o.Interrupts && (o.Tree || o.Callers+o.Diff != ""):
		problem = "--interrupts excludes --tree, --callers and --diff"
	case o.Tree && cmp.Or(o.Sort, ByInclusive) != ByInclusive:
		problem = "a tree is always sorted by inclusive time"
	case o.FailOver != nil && o.Diff == "":
		problem = "--fail-over needs a trace to compare with: --diff BASE"
	case o.FailOver != nil && !(*o.FailOver >= 0):
		problem = fmt.Sprintf("--fail-over %v is not a percentage from 0 up", *o.FailOver)
	case o.Diff == Stdio && input == Stdio:
		problem = "stdin cannot be both of the traces"
	case o.Diff == Stdio && o.Program != nil:
		problem = "stdin is the program's own, so it cannot be the base"
	}
	if problem != "" {
		return &UsageError{Problem: problem}
	}
	return checkChoice("--sort", o.Sort, ByExclusive, ByInclusive, ByCalls, ByName)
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
