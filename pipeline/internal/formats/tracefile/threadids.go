package tracefile

import (
	"fmt"

	"emutrace/pipeline/internal/event"
)

// Viewers read a thread's id as a signed 16-bit number, and treat 0 specially.
const maxThreadID = 1<<15 - 1

var errTooManyThreads = fmt.Errorf("too many threads for a .trace file; the limit is %d; choose threads with -i, or use --format perfetto", maxThreadID)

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
		for id = ids.lowestSpare; id <= maxThreadID && (ids.isPID[id] || ids.taken[id]); {
			id++
		}
		if ids.lowestSpare = id; id > maxThreadID {
			return 0, errTooManyThreads
		}
	}
	ids.taken[id] = true
	return uint16(id), nil
}
