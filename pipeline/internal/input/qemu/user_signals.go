package qemu

import (
	"slices"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
)

// signals is what a log has said of them, for telling whether the last has killed the program.
type signals struct {
	count   uint64
	name    string          // of the latest
	at      uint64          // its time
	taken   bool            // a handler has begun since
	handled map[string]bool // the signals after which a handler has returned
}

func (r *userRun) signalled(name string) {
	r.count++
	r.name = name
	r.at = r.in.Elapsed()
	r.taken = false
	r.Note(execution.Note{Kind: execution.Signal, Text: name})
}

// noteHandling looks at a thread's next block for proof that the latest signal has a handler.
func (r *userRun) noteHandling(t *thread, to *translation) {
	switch {
	case to.endsSignal:
		r.handled[r.name] = true
		r.taken = true
	case t.signalsSeen == r.count || t.last.Holds(to.Address):
	case t.wasStopped || !t.last.CanReach(to.Address):
		r.taken = true
	}
}

// diedOfSignal reports whether the latest signal has killed the program. Other
// threads run on for a moment after that, or for longer while a core is dumped.
func (r *userRun) diedOfSignal() bool {
	const moment = 50_000
	isOneOf := func(names ...string) bool { return slices.Contains(names, r.name) }
	if r.taken || isOneOf("SIGCHLD", "SIGWINCH", "SIGURG", "SIGCONT") {
		return false
	}
	dumpsCore := isOneOf("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGQUIT")
	mayKill := !r.handled[r.name] || isOneOf("SIGINT", "SIGTERM")
	return (dumpsCore || mayKill && r.in.Elapsed()-r.at < moment) && len(r.victims()) > 0
}

func (r *userRun) die() {
	for _, t := range r.victims() {
		r.Note(execution.Note{Kind: execution.Blame, CPU: t.cpu})
	}
	r.Note(execution.Note{Kind: execution.Died, Space: input.FirstSpace, Text: r.name})
}

// victims returns the threads that may have taken the latest signal: those that have not run since.
// A fault is not that of a thread that waits in a system call, unless all do.
func (r *userRun) victims() []*thread {
	var silent, computing []*thread
	for _, t := range r.threads {
		if t == nil || t.signalsSeen == r.count {
			continue
		}
		silent = append(silent, t)
		if !t.isInCall() {
			computing = append(computing, t)
		}
	}
	if len(computing) > 0 && slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"}, r.name) {
		return computing
	}
	return silent
}
