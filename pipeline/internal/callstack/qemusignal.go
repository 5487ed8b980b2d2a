package callstack

import (
	"slices"

	"emutrace/pipeline/internal/event"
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
	barrier int // its index in the stack
	handler uint64
	signal  string
}

func (u *userMode) Signalled(name string) {
	u.count, u.name, u.at, u.taken = u.count+1, name, u.now, false
}

// followSignal reports whether a block begins or ends a handler, and has then followed it.
func (u *userMode) followSignal(c *cpu, to *translation) bool {
	justSignalled := c.signalsSeen != u.count
	c.signalsSeen = u.count
	switch {
	case to.systemCall != isa.NoCall && u.afterCalls[to.End()] == isa.SignalReturn:
		u.resume(c, to)
	case u.isHandler(c, to, justSignalled):
		if !c.maybeStopped {
			u.charge(c)
		}
		c.dropAbandoned()
		u.taken = true
		c.interruptions = append(c.interruptions, interruption{c.position, len(c.stack), to.Address, u.name})
		c.position, c.resumed = position{last: to, owed: to.instructions}, false
		if u.running != c.thread {
			u.run(c.thread)
		}
		u.interrupt(c.thread, 0, to.site, handler)
	default:
		return false
	}
	return true
}

// isHandler may take the target of an indirect call for a handler. Little is lost
// by that: its caller is the same, and its return ends it.
func (u *userMode) isHandler(c *cpu, to *translation, justSignalled bool) bool {
	from, address := c.last, to.Address
	switch {
	case !justSignalled && !c.resumed:
		return false
	case to.site.Sized && !to.site.entry, address == from.target:
		return false
	case address == from.End() && (from.Ending == isa.FallThrough || !to.site.entry || !u.handlers[address]):
		return false
	case address >= from.Address && address < from.End() && (address > from.Address || !u.handlers[address]):
		return false // it runs again, after a fault or a system call
	case !from.canReach(address):
		return true
	case from.Ending == isa.Return:
		return to.site.entry || (justSignalled || u.handlers[address]) && !slices.ContainsFunc(c.stack, func(f frame) bool { return f.returnTo == address })
	case u.handlers[address]:
		return true
	}
	return justSignalled && address != from.lastWentTo && !u.handled[u.name]
}

// resume ends the innermost handler. A trampoline that runs again, after it was
// stopped or its system call was put off, has none to end.
func (u *userMode) resume(c *cpu, to *translation) {
	c.dropAbandoned()
	if len(c.interruptions) == 0 || to.systemCall != isa.SignalReturn || c.resumed && c.last.Ending != isa.Return {
		return
	}
	u.charge(c)
	innermost := c.interruptions[len(c.interruptions)-1]
	u.handlers[innermost.handler], u.handled[innermost.signal] = true, true
	u.popTo(c.thread, innermost.barrier+1, event.Exit)
	u.push(c.thread, frame{site: to.site, role: trampoline})
	u.now += to.instructions
	u.popTo(c.thread, innermost.barrier, event.Exit)
	c.position, c.resumed = innermost.position, true
}

// dropAbandoned forgets the handlers that have ended, also by a jump.
func (c *cpu) dropAbandoned() {
	c.interruptions = slices.DeleteFunc(c.interruptions, func(i interruption) bool {
		return i.barrier >= len(c.stack) || c.stack[i.barrier].role != barrier
	})
}

// diedOfSignal reports whether the latest signal has killed the program. Other
// threads run on for a moment after that, or for longer while a core is dumped.
func (u *userMode) diedOfSignal() bool {
	const moment = 50_000
	isOneOf := func(names ...string) bool { return slices.Contains(names, u.name) }
	if u.taken || isOneOf("SIGCHLD", "SIGWINCH", "SIGURG", "SIGCONT") {
		return false
	}
	dumpsCore := isOneOf("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP", "SIGQUIT")
	return (dumpsCore || u.now-u.at < moment && (!u.handled[u.name] || isOneOf("SIGINT", "SIGTERM"))) &&
		slices.ContainsFunc(u.cpus, func(c *cpu) bool { return c != nil && c.signalsSeen != u.count })
}
