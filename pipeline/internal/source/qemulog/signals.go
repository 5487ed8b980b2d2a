package qemulog

import (
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/guest/linux"
	"emutrace/pipeline/internal/isa"
)

// signals is what a log has said of them. It does not say which thread took one,
// nor whether it had a handler, so that is told from where a thread goes next.
type signals struct {
	count    uint64
	name     string          // of the latest
	at       uint64          // its wall time
	taken    bool            // a handler has begun since
	handlers map[uint64]bool // by address
	handled  map[string]bool // the signals whose handler is among those
}

// interruption is where a thread goes on after a handler.
type interruption struct {
	position
	depth   int // of the interrupted code
	handler uint64
	signal  string
}

func (r *run) signalled(name string) {
	r.count++
	r.name = name
	r.at = r.Now
	r.taken = false
}

// followSignal follows a block that begins or ends a handler, and reports whether it is one.
func (r *run) followSignal(c *cpu, to *translation) bool {
	justSignalled := c.signalsSeen != r.count
	c.signalsSeen = r.count
	switch {
	case to.Traps && r.afterCalls[to.End()] == linux.SignalReturn:
		r.resume(c, to)
	case r.isHandler(c, to, justSignalled):
		if !c.maybeStopped {
			r.charge(c)
		}
		r.switchTo(c)
		c.dropAbandoned()
		depth := r.EnterHandler(&to.Block)
		c.interruptions = append(c.interruptions, interruption{c.position, depth, to.Address, r.name})
		c.begin(to)
		r.taken = true
	default:
		return false
	}
	return true
}

// isHandler may take the target of an indirect call for a handler. Little is lost
// by that: its caller is the same, and its return ends it.
func (r *run) isHandler(c *cpu, to *translation, justSignalled bool) bool {
	from := c.last
	address := to.Address
	isKnown := r.handlers[address]
	switch {
	case !justSignalled && !c.resumed:
		return false
	case to.Site.Sized && !to.Site.Entry, address == from.Target:
		return false
	case address == from.End() && (from.Ending == isa.FallThrough || !to.Site.Entry || !isKnown):
		return false
	case address >= from.Address && address < from.End() && (address > from.Address || !isKnown):
		return false // the block runs again, after a fault or a system call
	case !from.CanReach(address):
		return true
	case from.Ending == isa.Return:
		isReturnAddress := slices.ContainsFunc(c.Frames(), func(f callstack.Frame) bool {
			return f.ReturnTo == address
		})
		return to.Site.Entry || (justSignalled || isKnown) && !isReturnAddress
	}
	return isKnown || justSignalled && address != from.lastWentTo && !r.handled[r.name]
}

// resume ends the innermost handler. A trampoline that runs again, after it was
// stopped or its system call was put off, has none to end.
func (r *run) resume(c *cpu, to *translation) {
	c.dropAbandoned()
	if len(c.interruptions) == 0 || to.SystemCall != linux.SignalReturn || c.resumed && c.last.Ending != isa.Return {
		return
	}
	r.charge(c)
	innermost := c.interruptions[len(c.interruptions)-1]
	r.handlers[innermost.handler] = true
	r.handled[innermost.signal] = true
	r.LeaveHandler(innermost.depth, &to.Block)
	c.position = innermost.position
	c.resumed = true
}

// dropAbandoned forgets the handlers that have ended, also by a jump.
func (c *cpu) dropAbandoned() {
	c.interruptions = slices.DeleteFunc(c.interruptions, func(i interruption) bool {
		return i.depth >= c.Depth() || c.Frames()[i.depth].Role != callstack.Barrier
	})
}

// diedOfSignal reports whether the latest signal has killed the program. Other
// threads run on for a moment after that, or for longer while a core is dumped.
func (r *run) diedOfSignal() bool {
	const moment = 50_000
	isOneOf := func(names ...string) bool { return slices.Contains(names, r.name) }
	if r.taken || isOneOf("SIGCHLD", "SIGWINCH", "SIGURG", "SIGCONT") {
		return false
	}
	dumpsCore := isOneOf("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGQUIT")
	return (dumpsCore || r.Now-r.at < moment && (!r.handled[r.name] || isOneOf("SIGINT", "SIGTERM"))) &&
		slices.ContainsFunc(r.cpus, func(c *cpu) bool { return c != nil && c.signalsSeen != r.count })
}

// victims returns the threads that may have taken the fatal signal: those that have not run since.
// A fault is not that of a thread that waits in a system call, unless all do.
func (r *run) victims() []*callstack.Thread {
	var silent, computing []*callstack.Thread
	for _, c := range r.cpus {
		if c == nil || c.signalsSeen == r.count {
			continue
		}
		silent = append(silent, c.Thread)
		if !c.last.Traps {
			computing = append(computing, c.Thread)
		}
	}
	if len(computing) > 0 && slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"}, r.name) {
		return computing
	}
	return silent
}
