package record

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/source"
)

var errNotRun = errors.New("QEMU did not run it")

// liveSource ends when the guest has, so that every output can say how it ended.
type liveSource struct {
	source.Source
	in       *source.Input
	recorder recorder
	finish   func() ending
}

func (s liveSource) Read(ctx context.Context, sink event.Sink) error {
	// SIGKILL cuts a log off without a word. Whether a cut is excused is known only from the exit status.
	askedToSalvage := s.in.Salvage
	_, isLog := s.recorder.(*logRecorder)
	s.in.Salvage = askedToSalvage || isLog
	err := s.Source.Read(ctx, sink)
	s.in.Salvage = askedToSalvage
	if err != nil {
		return err
	}
	hasRun := s.recorder.Instructions() > 0
	end := s.finish()
	table := s.in.Table
	isCut := isLog && table.Damage() != ""
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !hasRun && end.Status != 0:
		return errNotRun
	case end.Signal != 0 && (isCut || table.Partial() == ""):
		table.MarkPartial(diedOf(end.Signal))
	case isCut && !askedToSalvage:
		return diag.Damaged(errors.New(table.Damage()))
	}
	return nil
}

func diedOf(signal syscall.Signal) string {
	return fmt.Sprintf("the program died of signal %d (%v)", int(signal), signal)
}
