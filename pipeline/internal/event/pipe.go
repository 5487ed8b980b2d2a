package event

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Pipe runs produce and sink side by side, joined by a few recycled batches.
// The first error stops both, and neither outlives the call. The sink is closed
// only if produce succeeds.
func Pipe(ctx context.Context, produce func(context.Context, Sink) error, sink Sink) error {
	const batches = 4
	group, ctx := errgroup.WithContext(ctx)
	p := &pipe{ctx: ctx, full: make(chan []Event, batches), free: make(chan []Event, batches)}
	p.wantsSwitches = WantsSwitches(sink)
	for range batches {
		p.free <- nil
	}
	group.Go(func() error {
		if err := produce(ctx, p); err != nil {
			return err
		}
		close(p.full)
		return nil
	})
	group.Go(func() error { return p.drainInto(sink) })
	return group.Wait()
}

type pipe struct {
	ctx           context.Context
	full, free    chan []Event
	wantsSwitches bool
}

func (p *pipe) WantsSwitches() bool { return p.wantsSwitches }

func (p *pipe) Write(batch []Event) error {
	select {
	case recycled := <-p.free:
		p.full <- append(recycled[:0], batch...)
		return p.ctx.Err()
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

// exchange is Write for a writer that gives up its batch, and takes a used one for it. Nothing is copied.
func (p *pipe) exchange(batch []Event) ([]Event, error) {
	select {
	case recycled := <-p.free:
		p.full <- batch
		return slices.Grow(recycled[:0], batchEvents), p.ctx.Err()
	case <-p.ctx.Done():
		return batch, p.ctx.Err()
	}
}

func (p *pipe) Close() error { return nil }

func (p *pipe) drainInto(sink Sink) error {
	for {
		select {
		case batch, more := <-p.full:
			if !more {
				return sink.Close()
			}
			if err := sink.Write(batch); err != nil {
				return err
			}
			p.free <- batch
		case <-p.ctx.Done():
			return p.ctx.Err()
		}
	}
}

// Direct is [Pipe] on one goroutine, for a sink that must have each batch as soon as that is written.
func Direct(ctx context.Context, produce func(context.Context, Sink) error, sink Sink) error {
	if err := produce(ctx, direct{sink, ctx}); err != nil {
		return err
	}
	return sink.Close()
}

type direct struct {
	sink Sink
	ctx  context.Context
}

func (d direct) WantsSwitches() bool { return WantsSwitches(d.sink) }

func (d direct) Write(batch []Event) error { return cmp.Or(d.sink.Write(batch), d.ctx.Err()) }

func (direct) Close() error { return nil }
