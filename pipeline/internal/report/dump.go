package report

// This file prints a trace as text: its calls, its stacks at one time, or its raw records.

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/job"
)

// DumpCalls prints every entry and exit. With explain, each has the rule that made it.
func DumpCalls(ctx context.Context, j *job.Job, w io.Writer, explain bool) error {
	return j.Stream(ctx, newCallLister(w, j.Table, explain))
}

// DumpStacks prints every thread's stack at a wall time.
func DumpStacks(ctx context.Context, j *job.Job, w io.Writer, at uint64) error {
	stacks := &stackLister{Table: j.Table, At: at}
	if err := j.Stream(ctx, stacks); err != nil {
		return err
	}
	if t := j.Table; at != AtEnd && (at < t.Start || at > t.End) {
		return j.Blame(fmt.Errorf("--stack-at %d is outside the trace, which runs from %d to %d", at, t.Start, t.End))
	}
	return stacks.Print(w)
}

// DumpExecution prints the execution stream.
func DumpExecution(ctx context.Context, j *job.Job, w io.Writer) error {
	if !j.Kind.HasInstructions() {
		return j.Blame(errors.New("it lists calls and no instructions, so it has no execution stream"))
	}
	printer := execution.NewPrinter(w)
	j.CopyExecution(printer)
	err := j.Stream(ctx, event.Discard{})
	if err == nil {
		err = printer.Write(j.End())
	}
	return cmp.Or(err, printer.Flush())
}

// DumpRecords prints the raw records of one stream.
func DumpRecords(j *job.Job, w io.Writer, stream string) error {
	if j.Kind.EachRecord == nil {
		return j.Blame(errors.New("only an emulator recording has the stream " + stream))
	}
	out := bufio.NewWriterSize(w, 1<<16)
	var writeErr error
	err := j.Kind.EachRecord(j.Input, stream, func(record fmt.Stringer) error {
		_, writeErr = fmt.Fprintln(out, record)
		return writeErr
	})
	if writeErr != nil {
		return writeErr
	}
	if j.Salvage && j.CanSalvage(err) {
		j.Table.Warn(err.Error())
		err = nil
	}
	return cmp.Or(j.BlameRead(err), out.Flush())
}
