package tracefile

import (
	"emutrace/dmtrace"
	"emutrace/pipeline/internal/event"
)

// timesAreTicks reports whether a record holds both of an event's times as they are.
func (w *Writer) timesAreTicks() bool {
	return w.layout == dmtrace.Version3 && !w.isWallOnly() && w.wallOrigin == 0 && w.tick.isOne()
}

// recordKnown is the fast path of Write, for when timesAreTicks. It makes a batch's records in one pass, and
// gives up at a method or thread that has no id yet, or a time that does not fit.
func (w *Writer) recordKnown(batch []event.Event) bool {
	records, methodIDs, threadIDs := w.records[:len(batch)], w.methodIDs, w.threadIDs
	for i := range batch {
		e := &batch[i]
		if int(e.Method) >= len(methodIDs) || int(e.Thread) >= len(threadIDs) {
			return false
		}
		method, thread := methodIDs[e.Method], threadIDs[e.Thread]
		if method == 0 || thread == 0 || e.Wall|e.CPU >= tickLimit {
			return false
		}
		r := &records[i]
		r.Method, r.Thread, r.Action = method, thread, dmtrace.Action(e.Action)
		r.Time, r.Wall = uint32(e.CPU), uint32(e.Wall)
	}
	return true
}
