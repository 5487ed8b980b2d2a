package execution

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"

	"golang.org/x/sync/errgroup"
)

// Pipe gives a sink what produce writes, from another goroutine, so that the two stages run at once. It returns when
// both have ended, with the first error. The sink gets all that came before an error of produce.
func Pipe(produce func(Sink) error, sink Sink) error {
	const inFlight = 4
	p := &pipe{full: make(chan *batch, inFlight), free: make(chan *batch, inFlight), open: new(batch)}
	for range inFlight - 1 {
		p.free <- new(batch)
	}
	var consumer errgroup.Group
	consumer.Go(func() error {
		defer close(p.free)
		for b := range p.full {
			if err := b.drainInto(sink); err != nil {
				return err
			}
			p.free <- b
		}
		return nil
	})
	err := produce(p)
	if p.open != nil {
		p.full <- p.open
	}
	close(p.full)
	return cmp.Or(consumer.Wait(), err)
}

type pipe struct {
	full, free chan *batch
	open       *batch // nil once the sink has failed
}

var errBrokenPipe = errors.New("the next stage has failed")

func (p *pipe) Write(r Record) error {
	const mostSteps, mostRecords = 1 << 14, 1 << 10
	if p.open == nil {
		return errBrokenPipe
	}
	p.open.add(r)
	if len(p.open.blocks) >= mostSteps || len(p.open.records) >= mostRecords {
		p.full <- p.open
		p.open = <-p.free
	}
	return nil
}

// batch has copies of records, in memory that is used again.
type batch struct {
	records        []Record
	steps          []Steps
	notes          []Note
	blocks, delays []uint32
	sps            []uint64
}

func (b *batch) add(record Record) {
	switch r := record.(type) {
	case *Steps:
		s := *r
		s.Blocks = keep(&b.blocks, r.Blocks...)
		s.Delays = keep(&b.delays, r.Delays...)
		s.SPs = keep(&b.sps, r.SPs...)
		record = &keep(&b.steps, s)[0]
	case *Note:
		record = &keep(&b.notes, *r)[0]
	case *Block:
		block := *r
		block.Bytes = bytes.Clone(r.Bytes)
		record = &block
	default:
		copied := reflect.New(reflect.TypeOf(r).Elem())
		copied.Elem().Set(reflect.ValueOf(r).Elem())
		record = copied.Interface().(Record)
	}
	b.records = append(b.records, record)
}

// keep appends values to a store, and returns them as they lie there. A column that is missing stays nil.
func keep[T Steps | Note | uint32 | uint64](store *[]T, values ...T) []T {
	if values == nil {
		return nil
	}
	*store = append(*store, values...)
	return (*store)[len(*store)-len(values):]
}

func (b *batch) drainInto(sink Sink) error {
	for _, r := range b.records {
		if err := sink.Write(r); err != nil {
			return err
		}
	}
	*b = batch{b.records[:0], b.steps[:0], b.notes[:0], b.blocks[:0], b.delays[:0], b.sps[:0]}
	return nil
}
