package pipeline

import (
	"context"
	"io"

	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/report"
	"emutrace/pipeline/internal/words"
)

// InfoOptions are the settings of [Info].
type InfoOptions struct {
	Options
	JSON bool // write JSON, not text

	Program *Program // if not nil, is recorded in place of an input
}

// Description is what a trace holds: its Kind, Version and Date, its Start and End in wall time, an
// embedded [Summary], Streams ([StreamInfo]), Processes ([ProcessInfo]) and Files ([FileInfo]), and Hprof,
// an [*HprofInfo] that is nil for other kinds. Processes and files come busiest first.
type Description = report.Description

// StreamInfo is one file of a trace: its Name, its size in Bytes and Records, and any Damage.
type StreamInfo = input.StreamInfo

// Share is a part of a trace's thread time, as a Time and as a Percent.
type Share = report.Share

// ProcessInfo is a process that made calls: an embedded [ThreadInfo] for the whole, and its Threads.
type ProcessInfo = report.ProcessInfo

// ThreadInfo is a thread that made calls: its PID, Name and embedded [Share]. A reused pid is another
// thread. Where they are known, StackBytes is the most stack that it used, and StackPath the calls open then.
type ThreadInfo = report.ThreadInfo

// FileInfo is a guest file that was mapped, or whose code ran: its Path and embedded [Share], whether it
// HasSymbols, its UnnamedPercent, and its Regions ([Region]).
type FileInfo = report.FileInfo

// Region is where the process PID mapped a part of a file: from Start to End, at the file's Offset.
type Region = report.Region

// HprofInfo is what only an hprof file has: its IDSize, its Records counted by kind, its SampledTraces and
// DeclaredSamples, and Heap, a [*HeapInfo] that is nil if there is no heap dump.
type HprofInfo = hprof.Info

// HeapInfo counts a heap dump's Classes, Instances, Arrays, Roots and Bytes, and its Records by kind.
// Largest lists classes as [ClassInfo].
type HeapInfo = hprof.HeapInfo

// ClassInfo is the Name of one class, with the number of its Objects and their Bytes.
type ClassInfo = hprof.ClassInfo

// Info describes the trace at input. Damage is part of the description and not
// an error. Unless output is "", it also writes the result there.
func Info(ctx context.Context, input, output string, o InfoOptions) (*Description, error) {
	if err := checkOptions(o.Options); err != nil {
		return nil, err
	}
	o.Salvage = true
	settings := settingsOf(o.Options)
	out := settings.Output(output)
	out.Optional = true
	var d *Description
	err := withJob(ctx, input, o.Program, out, settings, func(j *job.Job) (err error) {
		d, err = o.describe(ctx, j, out)
		return err
	})
	return d, err
}

func (o *InfoOptions) describe(ctx context.Context, j *job.Job, out job.Output) (*Description, error) {
	d, err := report.Describe(ctx, j)
	if err != nil {
		return nil, err
	}
	return d, out.Write(ctx, func(w io.Writer) error {
		if o.JSON {
			return words.WriteJSON(w, d, "  ")
		}
		return report.WriteDescription(w, d)
	})
}
