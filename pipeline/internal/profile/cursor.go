package profile

import "emutrace/pipeline/internal/event"

// This file is the short way into a profile: a source that is lent a thread's cursor moves that itself, and writes no
// events for nearly all of its calls.

// Lender is a sink that can take calls through cursors.
type Lender interface {
	// Lend returns the cursor of a thread that has some calls open, and all of whose events have been written.
	Lend(loan Loan) *Cursor
	// Reclaim ends the loan, and comes before the next event.
	Reclaim(*Cursor)
}

// Loan says where a thread is as its cursor is lent.
type Loan struct {
	Thread event.ThreadID
	Depth  int
	// Behind is by how much the sink's thread time is behind the borrower's, and Waited by how much the borrower's is
	// behind the wall time.
	Behind, Waited uint64
	HasRuns        bool
}

// Lending is a [Builder] as a [Lender]. A sink that wants to see all of its builder's events must not be one.
type Lending struct{ *Builder }

// Lend returns the thread's own cursor.
func (b Lending) Lend(loan Loan) *Cursor {
	if loan.HasRuns && !b.hasRuns {
		b.beginRuns()
	}
	c := &b.threads[loan.Thread]
	c.builder = b.Builder
	c.Loan = loan
	return c
}

// Reclaim has nothing to do.
func (Lending) Reclaim(*Cursor) {}

// Cursor is where a thread is in a profile.
type Cursor struct {
	builder *Builder
	at      NodeID
	running uint32 // the index in runs of the code that it is in, or 0
	cpu     uint64
	last    event.CodeID // that its innermost call ran
	callers []caller     // for each open call, if there may be runs
	latest  outerCall

	Loan
	// Trail, if not nil, is given each entry and exit.
	Trail *Trail
}

// caller is what a call has interrupted.
type caller struct {
	last  event.CodeID
	site  uint32 // an index in sites, or 0
	since uint64
}

// Trail is entries and exits without their methods, and the call that each has led to.
type Trail struct {
	Events []event.Event
	After  []NodeID
}

// Knows reports whether a method has come in an event. Only then may it be entered, so filters see each at least once.
func (c *Cursor) Knows(method event.MethodID) bool {
	merged := c.builder.merged
	return int(method) < len(merged) && merged[method] != 0
}

// Enter opens a call of a method that it knows.
func (c *Cursor) Enter(method event.MethodID, cpu uint64) {
	b := c.builder
	c.spendUntil(cpu - c.Behind)
	callee := call{c.at, b.merged[method] - 1}
	c.at = *b.recentSlot(callee)
	if n := &b.Nodes[c.at]; n.Parent != callee.from || n.Method != callee.method {
		c.at = b.nodeFor(callee, c.Thread)
	}
	b.Nodes[c.at].Calls++
	c.Depth++
	if b.hasRuns {
		c.enterSite()
	}
	if c.Trail != nil {
		c.noteInTrail(event.Enter, cpu)
	}
}

// Exit closes the innermost call, which must not be the outermost.
func (c *Cursor) Exit(cpu uint64) {
	b := c.builder
	c.spendUntil(cpu - c.Behind)
	c.at = b.Nodes[c.at].Parent
	c.Depth--
	if b.hasRuns {
		c.leaveSite()
	}
	if c.Trail != nil {
		c.noteInTrail(event.Exit, cpu)
	}
}

// Run begins some code.
func (c *Cursor) Run(code event.CodeID, cpu uint64) {
	runs := &c.builder.runs
	c.spendUntil(cpu - c.Behind)
	c.last = code
	if code == event.NoCode {
		return
	}
	at := placed{c.at, code}
	c.running = *runs.recentSlot(at)
	if runs.all[c.running].placed != at {
		c.running = runs.find(at)
	}
	runs.all[c.running].count++
}

// spendUntil gives the time since its last move to the innermost call, and to the code that ran.
func (c *Cursor) spendUntil(cpu uint64) {
	spent := cpu - c.cpu
	c.cpu = cpu
	c.builder.Nodes[c.at].Self += spent
	if c.running != 0 {
		c.builder.runs.all[c.running].time += spent
		c.running = 0
	}
}

// enterSite counts the call that has just begun at the code that made it.
func (c *Cursor) enterSite() {
	sites := &c.builder.sites
	var site uint32
	if c.last != event.NoCode {
		at := placed{c.at, c.last}
		site = *sites.recentSlot(at)
		if sites.all[site].placed != at {
			site = sites.find(at)
		}
		sites.all[site].count++
	}
	c.callers = append(c.callers, caller{c.last, site, c.cpu})
	c.last = event.NoCode
}

func (c *Cursor) leaveSite() {
	from := &c.callers[len(c.callers)-1]
	c.callers = c.callers[:len(c.callers)-1]
	c.last = from.last
	c.builder.sites.all[from.site].time += c.cpu - from.since
}

func (c *Cursor) noteInTrail(action event.Action, cpu uint64) {
	t := c.Trail
	t.Events = append(t.Events, event.Event{Wall: cpu + c.Waited, CPU: c.cpu, Thread: c.Thread, Action: action})
	t.After = append(t.After, c.at)
}
