package profile

import (
	"cmp"
	"slices"

	"emutrace/pipeline/internal/event"
)

// Lengths sums some interrupts. A length is the thread time from entry to exit, with nested interrupts.
type Lengths struct {
	Whole, Cut Spread // an edge of the trace has cut the latter short
}

// Spread sums some times.
type Spread struct{ Count, Least, Sum, Greatest uint64 }

// Count returns how many interrupts there were.
func (l *Lengths) Count() uint64 { return l.Whole.Count + l.Cut.Count }

func (l *Lengths) add(length uint64, isCut bool) {
	s := &l.Whole
	if isCut {
		s = &l.Cut
	}
	if s.Count == 0 {
		s.Least = length
	}
	*s = Spread{s.Count + 1, min(s.Least, length), s.Sum + length, max(s.Greatest, length)}
}

// Handler is the interrupts that began in one function.
type Handler struct {
	Method event.MethodID
	Lengths
	callees map[event.MethodID]*Callee
}

// Callee is those of a handler's interrupts in which a function ran.
type Callee struct {
	Method event.MethodID
	Lengths
	caller *Lengths // of the function that first called it
}

// TellingCallees returns the functions that tell a handler's interrupts apart: each ran in only some of them,
// and not in just as many as its caller.
func (h *Handler) TellingCallees() (callees []*Callee) {
	for _, c := range h.callees {
		if c.Count() < h.Count() && c.Count() != c.caller.Count() {
			callees = append(callees, c)
		}
	}
	slices.SortFunc(callees, func(a, b *Callee) int { return cmp.Compare(a.Method, b.Method) })
	return callees
}

// InterruptBuilder is a [Builder] that also measures interrupts.
type InterruptBuilder struct {
	*Builder
	Handlers []*Handler // in order of first use

	methods   []*event.Method
	handlerOf map[event.MethodID]*Handler
	open      [][]*interrupt // by thread, the innermost last
	latest    []*interrupt   // those that ended at endedAt, which may prove to be the trace's end
	endedAt   uint64
}

type interrupt struct {
	handler       *Handler
	start, length uint64
	isCut         bool
	calls         []*Lengths // of its open frames
	ran           map[*Callee]bool
}

// NewInterruptBuilder returns an InterruptBuilder with no calls.
func NewInterruptBuilder(table *event.Table) *InterruptBuilder {
	return &InterruptBuilder{Builder: NewPoolingBuilder(table), handlerOf: map[event.MethodID]*Handler{}}
}

func (b *InterruptBuilder) Write(batch []event.Event) error {
	for i := range batch {
		e := &batch[i]
		b.Add(e)
		open := event.At(&b.open, e.Thread)
		switch {
		case e.Action == event.Enter && b.isInterrupt(e.Method):
			*open = append(*open, b.begin(e))
		case len(*open) == 0 || e.Action == event.Run:
		case e.Action == event.Enter:
			(*open)[len(*open)-1].call(b.merge(e.Method))
		default:
			b.leave(open, e)
		}
	}
	return nil
}

func (b *InterruptBuilder) isInterrupt(id event.MethodID) bool {
	m := event.At(&b.methods, id)
	if *m == nil {
		*m = b.Table.Method(id)
	}
	return (*m).Interrupt
}

func (b *InterruptBuilder) begin(e *event.Event) *interrupt {
	method := b.merge(e.Method)
	h := b.handlerOf[method]
	if h == nil {
		h = &Handler{Method: method, callees: map[event.MethodID]*Callee{}}
		b.handlerOf[method] = h
		b.Handlers = append(b.Handlers, h)
	}
	return &interrupt{
		handler: h, start: e.CPU, isCut: e.Rule == event.WindowStart,
		calls: []*Lengths{&h.Lengths}, ran: map[*Callee]bool{},
	}
}

func (in *interrupt) call(method event.MethodID) {
	c := in.handler.callees[method]
	if c == nil {
		c = &Callee{Method: method, caller: in.calls[len(in.calls)-1]}
		in.handler.callees[method] = c
	}
	in.ran[c] = true
	in.calls = append(in.calls, &c.Lengths)
}

func (b *InterruptBuilder) leave(open *[]*interrupt, e *event.Event) {
	in := (*open)[len(*open)-1]
	in.calls = in.calls[:len(in.calls)-1]
	if len(in.calls) > 0 {
		return
	}
	*open = (*open)[:len(*open)-1]
	in.length = e.CPU - in.start
	if e.Wall < b.endedAt {
		in.count(false)
		return
	}
	if e.Wall > b.endedAt {
		b.countLatest(false)
	}
	b.endedAt = e.Wall
	b.latest = append(b.latest, in)
}

func (b *InterruptBuilder) countLatest(atEnd bool) {
	for _, in := range b.latest {
		in.count(atEnd)
	}
	b.latest = b.latest[:0]
}

func (in *interrupt) count(atEnd bool) {
	isCut := in.isCut || atEnd
	in.handler.add(in.length, isCut)
	for c := range in.ran {
		c.add(in.length, isCut)
	}
}

func (b *InterruptBuilder) Close() error {
	b.countLatest(b.endedAt >= b.Table.End)
	return b.Builder.Close()
}
