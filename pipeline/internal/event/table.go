package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Limits on a stream, all far above real use.
const (
	MaxThreads = 1<<16 - 1
	MaxMethods = 1 << 19
	MaxDepth   = 1 << 20
)

// ErrTooDeep is the refusal of a stack deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("a call stack is too deep; the limit is %d frames", MaxDepth)

type salvageable struct{ error }

func (s salvageable) Unwrap() error { return s.error }

// Salvageable marks a fault in a file that is sound up to it.
func Salvageable(err error) error { return salvageable{err} }

// IsSalvageable reports whether an error has that mark.
func IsSalvageable(err error) bool {
	_, marked := errors.AsType[salvageable](err)
	return marked
}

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

// Caption is the title with the pid, as names are not unique.
func (t Thread) Caption() string {
	if t.Name == "" || t.PID == NoPID {
		return t.Title()
	}
	return fmt.Sprintf("%s (pid %d)", t.Name, t.PID)
}

// Leaders returns, for each thread, the one that stands for its process: that
// whose pid is the process's, or else the first. A reused pid is a new process.
func Leaders(threads []Thread) []ThreadID {
	leaders, current := make([]ThreadID, len(threads)), map[int64]ThreadID{}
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

// Table names the ids of a stream. Stages may use it at once. A method never
// changes once added, but a thread can be renamed until the stream ends.
type Table struct {
	Timing

	mu       sync.Mutex
	methods  []*Method
	threads  []Thread
	warnings []string
	damage   string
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

// WarnOfDamage is Warn for a fault in the input that was got past.
func (t *Table) WarnOfDamage(fault, consequence string) {
	t.Warn(fault + "; " + consequence)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.damage = cmp.Or(t.damage, fault)
}

// Damage returns the first fault that was got past, or "".
func (t *Table) Damage() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.damage
}
