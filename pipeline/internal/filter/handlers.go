package filter

import "emutrace/pipeline/internal/event"

// Handlers lets the filters between its two ends tell what runs under an interrupt, even once
// one of them has removed the interrupt's own frame. There, such a call has a twin method with InHandler set.
type Handlers struct {
	table     *event.Table
	depths    []int            // by thread, the open calls from its outermost interrupt on
	twins     []event.MethodID // by method; 0 until it has one
	originals map[event.MethodID]event.MethodID
	begins    memo[event.MethodID]
}

// NewHandlers returns the state that the two ends share.
func NewHandlers(table *event.Table) *Handlers {
	return &Handlers{table: table, originals: map[event.MethodID]event.MethodID{}}
}

// Mark returns the end that puts the twins in.
func (h *Handlers) Mark(next event.Sink) event.Sink { return handlersEnd{next, h.mark} }

// Unmark returns the end that takes them out.
func (h *Handlers) Unmark(next event.Sink) event.Sink { return handlersEnd{next, h.unmark} }

type handlersEnd struct {
	event.Sink
	revise func([]event.Event)
}

func (end handlersEnd) WantsSwitches() bool { return event.WantsSwitches(end.Sink) }

func (end handlersEnd) Write(batch []event.Event) error {
	end.revise(batch)
	return end.Sink.Write(batch)
}

func (h *Handlers) mark(batch []event.Event) {
	for i := range batch {
		e := &batch[i]
		depth := event.At(&h.depths, e.Thread)
		if !e.Action.IsCall() || *depth == 0 && !h.begins.get(e.Method, h.isInterrupt) {
			continue
		}
		if e.Action == event.Enter {
			*depth++
		} else {
			*depth--
		}
		e.Method = h.twinOf(e.Method)
	}
}

func (h *Handlers) isInterrupt(id event.MethodID) bool { return h.table.Method(id).Interrupt }

func (h *Handlers) twinOf(id event.MethodID) event.MethodID {
	twin := event.At(&h.twins, id)
	if *twin == 0 {
		marked := *h.table.Method(id)
		marked.InHandler = true
		*twin = h.table.AddStandIn(marked)
		h.originals[*twin] = id
	}
	return *twin
}

func (h *Handlers) unmark(batch []event.Event) {
	if len(h.originals) == 0 {
		return
	}
	for i := range batch {
		if original, isTwin := h.originals[batch[i].Method]; isTwin && batch[i].Action.IsCall() {
			batch[i].Method = original
		}
	}
}

// inKernelGroup is true of kernel functions, and of the calls that [Handlers] has marked.
func inKernelGroup(m *event.Method) bool { return m.Kind == event.Kernel || m.InHandler }
