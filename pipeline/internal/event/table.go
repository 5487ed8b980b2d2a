package event

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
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
	// Live means that the run happens now, and cannot be read again. A source that meets a limit or damage then
	// closes its stream there, before it returns the error. It is set before the stream begins.
	Live bool
	// ThreadLimit, if not nil, refuses threads sooner than MaxThreads does. It is set before the stream begins.
	ThreadLimit *diag.Limit
	// Outcome is told how the run ended.
	Outcome ending.Log

	mu            sync.Mutex
	methods       []*Method
	threads       []Thread
	codes         []*Code
	stacks        map[ThreadID]StackUse
	handlerStacks map[int]StackUse // by core
	warnings      []string
	damage        string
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
	if len(t.methods) >= MaxMethods {
		return 0, diag.OverLimit("too many functions", MaxMethods, "",
			"supply symbols, so that addresses join into functions, or trace less")
	}
	t.methods = append(t.methods, &m)
	return MethodID(len(t.methods) - 1), nil
}

// AddStandIn is AddMethod for a method that a filter puts in the place of others. The limit is on those alone.
func (t *Table) AddStandIn(m Method) MethodID {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.methods = append(t.methods, &m)
	return MethodID(len(t.methods) - 1)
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
	if t.ThreadLimit != nil && int64(len(t.threads)) >= t.ThreadLimit.Max {
		return 0, t.ThreadLimit
	}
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

// EndProcess says how the process of a thread has ended.
func (t *Table) EndProcess(id ThreadID, how string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.threads[id].Ending = how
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

// SetHandlerStackUse notes the most that a core's handlers have used of a stack of their own.
func (t *Table) SetHandlerStackUse(core int, use StackUse) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.handlerStacks == nil {
		t.handlerStacks = map[int]StackUse{}
	}
	t.handlerStacks[core] = use
}

// HandlerStackUse returns those figures by core.
func (t *Table) HandlerStackUse() map[int]StackUse {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.handlerStacks)
}

// Warn notes something that the user should know, in one line and once.
func (t *Table) Warn(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.warnings, line) {
		t.warnings = append(t.warnings, line)
	}
}

// Warnings returns what the user should know of the run's end, and then what was noted, in order.
func (t *Table) Warnings() []string {
	end := t.Outcome.Ending()
	var warnings []string
	// Whoever records a run has asked for its stop, and gets its status as their own.
	isKnown := t.Live && (end.How == ending.Stopped || end.How == ending.Failed)
	if end.Headline() != "" && !isKnown {
		warnings = append(warnings, end.Headline())
	}
	for _, caveat := range end.Caveats {
		// Each such count has a mark of its own.
		if caveat.Kind != ending.InlinedCalls {
			warnings = append(warnings, caveat.Text)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(warnings, t.warnings...)
}

// WarnOfDamage marks the run as cut by a fault in the input that reading went on from.
func (t *Table) WarnOfDamage(fault, consequence string) {
	t.Outcome.Cut(fault + "; " + consequence)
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

// EndedIn notes the calls that were open at the end of an input that has no mark for its end.
func (t *Table) EndedIn(open []MethodID) {
	var distinct Used
	for _, id := range open {
		distinct.Add(id)
	}
	for _, id := range distinct.IDs {
		t.Outcome.EndedIn(t.Method(id).BareName())
	}
}
