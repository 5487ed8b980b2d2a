package event

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// NoPID is the PID of a thread that the pipeline made up.
const NoPID = -1

// Thread is a thread of the guest. When a pid is reused, that is a new Thread.
type Thread struct {
	PID     int64
	Process int64 // the pid of its thread group
	Name    string
	// The first thread of a process may have the pid of the process that began it, and how it ended in words.
	Parent int64
	Ending string
}

// Title returns the thread's name, or its pid if it has none.
func (t Thread) Title() string {
	if t.Name == "" {
		return fmt.Sprintf("pid %d", t.PID)
	}
	return t.Name
}

// Caption is the title with the pid, as names are not unique.
func (t Thread) Caption() string {
	if t.Name == "" || t.PID == NoPID {
		return t.Title()
	}
	return fmt.Sprintf("%s (pid %d)", t.Name, t.PID)
}

var idleTask = regexp.MustCompile(`(?i)^(cpu\d+ |prv|_*|t|rt_thread_)idle([ _]?(task|thread|entry|loop))*[ _]?\d*$`)

// IsIdle reports whether a thread of a whole machine is one that its kernel runs when there is nothing to do.
func (t Thread) IsIdle() bool {
	if t.PID == 0 && strings.HasPrefix(t.Name, "swapper") {
		return true
	}
	return idleTask.MatchString(t.Name)
}

// Leaders returns, for each thread, the one that stands for its process: that
// whose pid is the process's, or else the first. A reused pid is a new process.
func Leaders(threads []Thread) []ThreadID {
	leaders := make([]ThreadID, len(threads))
	current := map[int64]ThreadID{} // by process
	for id, t := range slices.Backward(threads) {
		if leader, known := current[t.Process]; !known || t.PID == t.Process || threads[leader].PID != t.Process {
			current[t.Process] = ThreadID(id)
		}
	}
	for id, t := range threads {
		if t.PID == t.Process {
			current[t.Process] = ThreadID(id)
		}
		leaders[id] = current[t.Process]
	}
	return leaders
}

// TitleAs keeps the pid in the title if a format knows the thread by another number.
func (t Thread) TitleAs(number int64) string {
	if t.PID == number {
		return t.Title()
	}
	return t.Caption()
}

// UniquePIDs numbers threads: each by its pid if that is in a range and not reused,
// and else by a number that no pid is.
func UniquePIDs(threads []Thread, lowest, highest int64) []int64 {
	firstUser := map[int64]int{} // by pid, one more than the thread's id
	for id, t := range slices.Backward(threads) {
		firstUser[t.PID] = id + 1
	}
	numbers := make([]int64, len(threads))
	spare := int64(200001)
	for id, t := range threads {
		if lowest <= t.PID && t.PID <= highest && firstUser[t.PID] == id+1 {
			numbers[id] = t.PID
			continue
		}
		for firstUser[spare] != 0 {
			spare++
		}
		numbers[id] = spare
		spare++
	}
	return numbers
}

// StackUse is the most stack that a thread has used.
type StackUse struct {
	Bytes uint64
	Size  uint64     // of the whole stack; 0 if unknown
	Path  []MethodID // the calls that were open then, the outermost first
}
