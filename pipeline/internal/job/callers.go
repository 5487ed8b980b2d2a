package job

import (
	"context"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/execution/stored"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/symbolize"
)

// callerFinder is a sink that holds back firmware which does not start at a reset. That starts inside calls, which only
// later returns show.
type callerFinder struct {
	ctx  context.Context
	in   *input.Input
	next execution.Sink
	held *stored.Spool // nil while the stream passes
	end  *execution.End
}

func (f *callerFinder) Write(record execution.Record) (err error) {
	switch r := record.(type) {
	case *execution.Start:
		if r.Guest == execution.Firmware && !f.in.Table.Live {
			f.held, err = stored.NewSpool(f.in.SpoolDir)
		}
	case *execution.Note:
		if r.Kind == execution.Reset && r.CPU == 1 && f.held != nil {
			err = f.release()
		}
	case *execution.End:
		if f.held != nil {
			f.end = new(*r)
			return nil
		}
	}
	switch {
	case err != nil:
		return err
	case f.held != nil:
		return f.held.Write(record)
	}
	return f.next.Write(record)
}

func (f *callerFinder) release() error {
	held := f.held
	f.held = nil
	defer held.Close()
	return held.Replay(f.ctx, f.next)
}

// finish tells an engine the callers, and passes on what was held back.
func (f *callerFinder) finish(engine *stack.Engine) error {
	if f.held == nil {
		return nil
	}
	table := new(event.Table)
	config := stack.Config{Table: table, Names: symbolize.NewNamer(f.in.Library.Copy(), table), NewGuest: newGuest}
	rehearsal := stack.New(f.ctx, config, event.Discard{})
	_ = f.held.Replay(f.ctx, rehearsal) // the real pass meets any error again
	engine.Config.Callers = rehearsal.Callers()
	if err := f.release(); err != nil || f.end == nil {
		return err
	}
	return f.next.Write(f.end)
}
