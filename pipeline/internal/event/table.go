package event

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"emutrace/pipeline/internal/diag"
)

// Limits on a stream, all far above real use.
const (
	MaxThreads = 1<<16 - 1
	MaxMethods = 1 << 18
	MaxDepth   = 1 << 20
)

// ErrTooDeep is the refusal of a stack deeper than MaxDepth.
var ErrTooDeep = diag.OverLimit("a call stack is too deep", MaxDepth, "frames",
	"check that the trace has an exit for each entry")

// Table names the ids of a stream. It is safe for concurrent use. A method never
// changes once added, but a thread can be renamed until the stream ends.
type Table struct {
	Timing
	// WantsRuns asks a source of instructions for [Run] events. It is set before the stream begins.
	WantsRuns bool
	// SumsWall means that a filter puts wall time in the place of thread time. It is set before the stream begins.
	SumsWall bool

	mu       sync.Mutex
	methods  []*Method
	threads  []Thread
	codes    []*Code
	stacks   map[ThreadID]StackUse
	warnings []string
	damage   string
	partial  []string
}

// Clock names what an output finds in the CPU of events: "thread" or "wall".
func (t *Table) Clock() string {
	if t.SumsWall || t.Clocks == WallOnly {
		return WallClock
	}
	return ThreadClock
}

// AddMethod gives a method the next id.
func (t *Table) AddMethod(m Method) (MethodID, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.methods) == MaxMethods {
		return 0, diag.OverLimit("too many methods", MaxMethods, "",
			"supply symbols, so that addresses join into functions, or trace less")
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
		return 0, diag.OverLimit("too many threads", MaxThreads, "", "trace a shorter run")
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

// ThreadCount returns how many threads have an id.
func (t *Table) ThreadCount() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.threads)
}

// Threads returns all threads by id, those without events too.
func (t *Table) Threads() []Thread {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.threads)
}

// SetStackUse notes the most stack that a thread has used.
func (t *Table) SetStackUse(id ThreadID, use StackUse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stacks == nil {
		t.stacks = map[ThreadID]StackUse{}
	}
	t.stacks[id] = use
}

// StackUse returns the most stack that a thread has used. Its Bytes is 0 if that is not known.
func (t *Table) StackUse(id ThreadID) StackUse {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stacks[id]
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

// WarnOfDamage is MarkPartial for a fault in the input that reading went on from.
func (t *Table) WarnOfDamage(fault, consequence string) {
	t.MarkPartial(fault + "; " + consequence)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.damage = cmp.Or(t.damage, fault)
}

// Damage returns the first fault given to WarnOfDamage, or "".
func (t *Table) Damage() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.damage
}

// PartialMark comes before the reason wherever a file stores that its trace is partial.
const PartialMark = "emutrace-partial="

// MarkPartial notes why the stream lacks a part of the run, and warns of it.
func (t *Table) MarkPartial(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.partial, reason) {
		return
	}
	warning := reason
	if len(t.partial) == 0 {
		warning = "the trace is partial: " + reason
	}
	t.partial = append(t.partial, reason)
	t.warnings = append(t.warnings, warning)
}

// Partial returns why the stream lacks a part of the run, or "" if it is whole.
func (t *Table) Partial() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.partial, "; ")
}
