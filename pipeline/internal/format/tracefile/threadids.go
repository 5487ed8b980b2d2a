package tracefile

import (
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

// Viewers read a thread's id as a signed 16-bit number, and treat 0 specially.
const maxThreadID = 1<<15 - 1

// ThreadLimit is the refusal of more threads than there are such ids.
var ThreadLimit = &diag.Limit{
	What: "too many threads for a .trace file", Max: maxThreadID,
	WayOut: "choose threads with -i, or use --format perfetto",
}

// threadIDs gives each thread its pid as its id where it can, and otherwise the
// lowest id that no pid uses.
type threadIDs struct {
	isPID, taken [maxThreadID + 1]bool
	lowestSpare  int
}

func fitsAsID(pid int64) bool { return pid >= 1 && pid <= maxThreadID }

func newThreadIDs(known []event.Thread) *threadIDs {
	ids := &threadIDs{lowestSpare: 1}
	for _, t := range known {
		if fitsAsID(t.PID) {
			ids.isPID[t.PID] = true
		}
	}
	return ids
}

func (ids *threadIDs) assign(t event.Thread) (uint16, error) {
	id := int(t.PID)
	if !fitsAsID(t.PID) || ids.taken[id] {
		id = ids.lowestSpare
		for id <= maxThreadID && (ids.isPID[id] || ids.taken[id]) {
			id++
		}
		ids.lowestSpare = id
		if id > maxThreadID {
			return 0, ThreadLimit
		}
	}
	ids.taken[id] = true
	return uint16(id), nil
}
