package execution

import "emutrace/pipeline/internal/event"

// SinkFunc makes a sink of a function.
type SinkFunc func(Record) error

func (f SinkFunc) Write(r Record) error { return f(r) }

// Discard is a sink for a pass that only looks for damage.
var Discard = SinkFunc(func(Record) error { return nil })

// WithoutMethods passes on all but a VM's reports.
func WithoutMethods(next Sink) Sink {
	return SinkFunc(func(r Record) error {
		if note, isNote := r.(*Note); isNote && note.Kind.IsOfMethods() {
			return nil
		}
		return next.Write(r)
	})
}

// WithoutSteps passes on what a source gives that does not read its blocks at all.
func WithoutSteps(next Sink) Sink {
	return SinkFunc(func(r Record) error {
		switch r := r.(type) {
		case *Block, *Steps, *Cut, *Trap:
			return nil
		case *Start:
			r.Time = min(r.Time, 1)
		case *Note:
			if r.Kind == Halt || r.Kind == Gap {
				return nil
			}
		}
		return next.Write(r)
	})
}

// CountingInstructions gives each step one tick, if it is one instruction with a time of another unit.
func CountingInstructions(next Sink) Sink {
	var clocks map[uint32]uint64 // by CPU; nil if the stream stays as it is
	var end uint64
	return SinkFunc(func(r Record) error {
		switch r := r.(type) {
		case *Start:
			if r.SingleSteps && r.Unit != event.Instructions {
				clocks = map[uint32]uint64{}
				r.Unit = event.Instructions
				r.Time = 0
			}
		case *Steps:
			if clocks != nil {
				r.Start = clocks[r.CPU]
				for i := range r.Delays {
					r.Delays[i] = uint32(i)
				}
				clocks[r.CPU] += uint64(len(r.Delays))
				end = max(end, clocks[r.CPU])
			}
		case *Note:
			if clocks != nil && r.Kind == Halt {
				r.Time = clocks[r.CPU]
			} else if clocks != nil && r.Kind == Idle {
				r.Time = end
			}
		}
		return next.Write(r)
	})
}
