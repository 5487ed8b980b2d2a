package record

import (
	"context"
	"errors"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
)

var errNotRun = errors.New("QEMU did not run it")

// liveSource ends when the guest has, so that every output can say how it ended.
type liveSource struct {
	input.Source
	job   *job.Job
	guest *guest
}

func (s liveSource) Read(ctx context.Context, sink event.Sink) error {
	// SIGKILL cuts a log off without a word. Whether a cut is excused is known only from the exit status.
	in := s.job.Input
	askedToSalvage := in.Salvage
	in.Salvage = true
	err := s.Source.Read(ctx, sink)
	in.Salvage = askedToSalvage
	if early, isEarly := errors.AsType[*diag.EarlyEnd](err); isEarly {
		s.keepUpTo(early.Err)
	} else if errors.Is(err, filter.ErrNoMatch) {
		s.guest.finish() // the run may yet be stored, with its ending
		return err
	} else if err != nil {
		return err
	}
	hasRun := err != nil || s.guest.recorder.Instructions() > 0
	end := s.guest.finish()
	damage := in.Table.Damage()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !hasRun && end.Status != 0:
		return errNotRun
	case damage != "" && end.Signal == 0 && !askedToSalvage && s.job.Loss == nil:
		s.job.Loss = diag.Damaged(errors.New(damage))
	}
	return nil
}

// keepUpTo accepts a recording that ends at a limit or at damage. A program runs on to its end. Firmware may have
// none, so it is stopped.
func (s liveSource) keepUpTo(fault error) {
	s.job.Loss = fault
	outcome := &s.job.Table.Outcome
	if limit := diag.AsLimit(fault); limit != nil {
		outcome.Stopped("the recording was stopped at a limit: " + limit.What)
		outcome.Qualify(ending.Untraced, "what ran after the recording met its limit is not traced")
	} else {
		outcome.Cut(fault.Error())
	}
	if s.guest.isBoard {
		s.guest.stop(byCaller)
	}
}
