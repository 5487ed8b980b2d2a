package event

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Limits on a stream, all far above real use.
const (
	MaxThreads = 1<<16 - 1
	MaxMethods = 1 << 19
	MaxDepth   = 1 << 20
)

// ErrTooDeep is the refusal of a stack deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("a call stack is too deep; the limit is %d frames", MaxDepth)

// ErrEndsEarly is wrapped by the refusal of a log that can be salvaged up to some point.
var ErrEndsEarly = errors.New("the log is incomplete")

// Unit is what a stream's times count.
type Unit string

// The units.
const (
	Cycles       Unit = "cycles"
	Instructions Unit = "instructions"
	Microseconds Unit = "microseconds"
)

// Clocks says which of a stream's clocks were measured.
type Clocks uint8

// The choices of clocks.
const (
	BothClocks Clocks = iota
	ThreadOnly        // wall time is the running sum of thread time
	WallOnly          // thread time is the wall time since the thread's first event
)

func (c Clocks) String() string { return [...]string{"dual", "thread-cpu", "wall"}[c] }

// NoPID is the PID of a thread that the pipeline made up.
const NoPID = -1

// Thread is one life of a pid: a reused pid is a new Thread.
type Thread struct {
	PID     int64
	Process int64 // the pid of its thread group
	Name    string
}

// Title returns the thread's name, or its pid if it has none.
func (t Thread) Title() string {
	if t.Name == "" {
		return fmt.Sprintf("pid %d", t.PID)
	}
	return t.Name
}

// Timing describes a stream's clocks. A source sets End last, and the rest
// before its first event.
type Timing struct {
	Unit       Unit
	Clocks     Clocks
	Date       time.Time // when recording began, if known
	Start, End uint64    // wall times
	// LeastEnd is a wall time that End is known to reach.
	LeastEnd uint64
}

// Table names the ids of a stream. Stages may use it at once. A method never
// changes once added, but a thread can be renamed until the stream ends.
type Table struct {
	Timing

	mu       sync.Mutex
	methods  []*Method
	threads  []Thread
	warnings []string
}

// AddMethod gives a method the next id.
func (t *Table) AddMethod(m Method) (MethodID, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.methods) == MaxMethods {
		return 0, fmt.Errorf("too many methods; the limit is %d", MaxMethods)
	}
	t.methods = append(t.methods, &m)
	return MethodID(len(t.methods) - 1), nil
}

// Method returns a method, which the caller must not change.
func (t *Table) Method(id MethodID) *Method {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.methods[id]
}

// Methods returns all methods by id, which the caller must not change.
func (t *Table) Methods() []*Method {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.methods)
}

// AddThread gives a thread the next id.
func (t *Table) AddThread(thread Thread) (ThreadID, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.threads) == MaxThreads {
		return 0, fmt.Errorf("too many threads; the limit is %d", MaxThreads)
	}
	t.threads = append(t.threads, thread)
	return ThreadID(len(t.threads) - 1), nil
}

// RenameThread gives a thread its latest name.
func (t *Table) RenameThread(id ThreadID, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.threads[id].Name = name
}

// Thread returns one thread.
func (t *Table) Thread(id ThreadID) Thread {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.threads[id]
}

// Threads returns all threads by id, those without events too.
func (t *Table) Threads() []Thread {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.threads)
}

// Warn notes something that the user should know, in one line and once.
func (t *Table) Warn(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.warnings, line) {
		t.warnings = append(t.warnings, line)
	}
}

// Warnings returns what was noted, in order.
func (t *Table) Warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.warnings)
}
