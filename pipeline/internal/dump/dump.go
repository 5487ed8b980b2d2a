// Package dump prints a trace as text: its calls, its stacks at one time, or its raw records.
package dump

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/formats/listing"
	"emutrace/pipeline/internal/job"
	"emutrace/pipeline/internal/source"
)

// Calls prints every entry and exit. With explain, each has the rule that made it.
func Calls(ctx context.Context, j *job.Job, w io.Writer, explain bool) error {
	return j.Stream(ctx, listing.NewCalls(w, j.Table, explain), 0)
}

// Stacks prints every thread's stack at a wall time.
func Stacks(ctx context.Context, j *job.Job, w io.Writer, at uint64) error {
	stacks := &listing.Stacks{Table: j.Table, At: at}
	if err := j.Stream(ctx, stacks, 0); err != nil {
		return err
	}
	if t := j.Table; at < t.Start || at > t.End {
		return j.Blame(fmt.Errorf("--stack-at %d is outside the trace, which runs from %d to %d", at, t.Start, t.End))
	}
	return stacks.Print(w)
}

// Records prints the raw records of one stream.
func Records(j *job.Job, w io.Writer, stream string) error {
	lister, ok := j.Source.(source.RecordLister)
	if !ok {
		return j.Blame(errors.New("only an emulator recording has streams"))
	}
	out := bufio.NewWriterSize(w, 1<<16)
	var writeErr error
	err := lister.EachRecord(stream, func(record fmt.Stringer) error {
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
