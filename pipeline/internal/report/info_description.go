package report

import (
	"time"

	"emutrace/pipeline/internal/format/hprof"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/job"
)

// Description is what a trace holds.
type Description struct {
	Kind    string    `json:"kind"` // such as qtrace, dmtrace, hprof, events, emurun, tarmac or qemu-log
	Version string    `json:"version,omitempty"`
	Date    time.Time `json:"date,omitzero"`
	Start   uint64    `json:"start"` // wall times, in Unit
	End     uint64    `json:"end"`
	job.Summary
	Streams   []input.StreamInfo `json:"streams"`
	Processes []ProcessInfo      `json:"processes"` // the busiest first
	// HandlerStacks has an entry for each core whose handlers have run on a stack that is not their thread's.
	HandlerStacks []HandlerStack `json:"handler_stacks,omitempty"`
	Files         []FileInfo     `json:"files"` // the busiest first
	Hprof         *hprof.Info    `json:"hprof,omitempty"`
}

// Share is a part of a trace's thread time.
type Share struct {
	Time    uint64  `json:"time"`
	Percent float64 `json:"percent"`
}

// ProcessInfo is a process that made calls.
type ProcessInfo struct {
	ThreadInfo
	// Parent is the process that forked or executed it, and Ending says how it ended. Only a recorded program has them.
	Parent  int64        `json:"parent,omitempty"`
	Ending  string       `json:"ending,omitempty"`
	Threads []ThreadInfo `json:"threads"`
}

// ThreadInfo is a thread that made calls. A reused pid is another thread.
type ThreadInfo struct {
	PID  int64  `json:"pid"` // -1 for the thread of KernelThread
	Name string `json:"name"`
	Share
	// StackBytes is the most stack that a thread used in the whole run. It is 0 if unknown, and for a process.
	StackBytes uint64 `json:"stack_bytes,omitempty"`
	// StackSize is the size of that stack, if a kernel has said it.
	StackSize uint64 `json:"stack_size,omitempty"`
	// StackPath is the calls that were open then, the outermost first. As a pointer, it keeps the type comparable.
	StackPath *[]string `json:"stack_path,omitempty"`
}

// HandlerStack is the most that a core's handlers used of their own stack, and the calls that were open then.
type HandlerStack struct {
	Core       int      `json:"core"`
	StackBytes uint64   `json:"stack_bytes"`
	StackPath  []string `json:"stack_path"`
}

// FileInfo is a guest file that was mapped, or whose code ran.
type FileInfo struct {
	Path       string `json:"path"`
	HasSymbols bool   `json:"has_symbols"`
	Share
	// UnnamedPercent is the part of the file's own time that no symbol covers.
	UnnamedPercent float64  `json:"unnamed_percent"`
	Regions        []Region `json:"regions,omitempty"`
}

// Region is where a process mapped a part of a file.
type Region struct {
	PID    int64  `json:"pid"`
	Start  uint64 `json:"start"`
	End    uint64 `json:"end"`
	Offset uint64 `json:"offset"`
}
