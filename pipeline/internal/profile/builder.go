package profile

import (
	"slices"

	"emutrace/pipeline/internal/event"
)

// Builder is the sink that makes a profile. The profile is complete once it is closed.
type Builder struct {
	Profile
	// Called is the methods that were entered, in the order of their first calls.
	Called []event.MethodID
	// Wall is the wall time that threads have spent inside any call.
	Wall uint64

	// pools, if not nil, lets threads of one name share their paths once there are so many, as in a whole system.
	pools            map[string]*pool
	pathsBeforePools int

	after   []NodeID // what Follow returns
	hasRuns bool
	threads []Cursor
	// recent is a direct-mapped cache in front of nodeOf.
	recent  [1 << 16]NodeID
	nodeOf  map[call]NodeID
	merged  []event.MethodID // by method, one more than the id that stands for it
	firstOf map[event.Identity]event.MethodID
}

// outerCall is a thread's call that has no caller.
type outerCall struct {
	began, ended       uint64 // wall times
	beganCPU, endedCPU uint64
}

type call struct {
	from   NodeID
	method event.MethodID
}

// NewBuilder returns a Builder with no calls.
func NewBuilder(table *event.Table) *Builder {
	return &Builder{
		Profile: Profile{Table: table, Nodes: []Node{{Method: NoMethod}}, pooled: map[event.ThreadID]*pool{}},
		nodeOf:  map[call]NodeID{}, firstOf: map[event.Identity]event.MethodID{},
	}
}

// Summed returns the Builder itself, so that a job can find it in a sink that embeds it.
func (b *Builder) Summed() *Builder { return b }

func (b *Builder) Write(batch []event.Event) error {
	b.Follow(batch)
	return nil
}

// Follow takes some events. For each entry and exit it returns the call that its thread is in afterwards.
// The result is valid until the next events come.
func (b *Builder) Follow(batch []event.Event) []NodeID {
	b.after = slices.Grow(b.after[:0], len(batch))[:len(batch)]
	for i := 0; i < len(batch); i++ {
		switch {
		case b.Table.IsSummed:
		case b.hasRuns:
			i += b.addInnerEvents(batch[i:], b.after[i:])
		default:
			i += b.addKnownCalls(batch[i:], b.after[i:])
		}
		if i < len(batch) {
			b.Add(&batch[i])
			b.after[i] = b.threads[batch[i].Thread].at
		}
	}
	return b.after
}

// addKnownCalls is the short way for the events of one thread, within its outermost call, on paths that were taken
// lately. It stops at the first run, and returns how many events it has taken.
func (b *Builder) addKnownCalls(events []event.Event, after []NodeID) (taken int) {
	thread := events[0].Thread
	t := event.At(&b.threads, thread)
	nodes, merged := b.Nodes, b.merged
	at, cpu := t.at, t.cpu
	for ; taken < len(events); taken++ {
		e := &events[taken]
		n := &nodes[at]
		if e.Thread != thread || e.Action == event.Run || n.Method == NoMethod {
			break
		}
		if e.Action != event.Enter && nodes[n.Parent].Method == NoMethod {
			break
		}
		next := n.Parent
		if e.Action == event.Enter {
			if int(e.Method) >= len(merged) {
				break
			}
			method := merged[e.Method] - 1
			next = *b.recentSlot(call{at, method})
			if nodes[next].Parent != at || nodes[next].Method != method {
				break
			}
			nodes[next].Calls++
		}
		n.Self += e.CPU - cpu
		at, cpu = next, e.CPU
		after[taken] = at
	}
	t.at, t.cpu = at, cpu
	return taken
}

func (b *Builder) recentSlot(c call) *NodeID {
	const spread = 0x9e3779b1
	return &b.recent[(uint32(c.from)*spread+uint32(c.method))%uint32(len(b.recent))]
}

// addInnerEvents is the short way, once there are runs, for the events of one thread below its outermost call.
// It returns how many it has taken.
func (b *Builder) addInnerEvents(events []event.Event, after []NodeID) (taken int) {
	thread := events[0].Thread
	c := event.At(&b.threads, thread)
	c.builder = b
	c.Loan = Loan{Thread: thread}
	for ; taken < len(events) && events[taken].Thread == thread && len(c.callers) > 1; taken++ {
		switch e := &events[taken]; e.Action {
		case event.Enter:
			b.merge(e.Method)
			c.Enter(e.Method, e.CPU)
		case event.Run:
			c.Run(e.Code(), e.CPU)
		default:
			c.Exit(e.CPU)
		}
		after[taken] = c.at
	}
	return taken
}

// Add takes one event. It returns the call that its thread was in until then, and
// for how long since its previous event; that is 0 outside any call.
func (b *Builder) Add(e *event.Event) (in NodeID, spent uint64) {
	t := event.At(&b.threads, e.Thread)
	if t.at == Root {
		t.at = b.addThread(e.Thread)
	}
	n := &b.Nodes[t.at]
	in = t.at
	if n.Method != NoMethod {
		spent = e.CPU - t.cpu
		n.Self += spent
	}
	t.cpu = e.CPU
	if e.Action == event.Enter {
		if n.Method == NoMethod {
			t.latest = outerCall{began: e.Wall, beganCPU: e.CPU}
		}
		t.at = b.nodeFor(call{t.at, b.merge(e.Method)}, e.Thread)
		b.Nodes[t.at].Calls++
		if b.Table.IsSummed {
			b.Nodes[t.at].Calls += b.Table.Method(e.Method).MoreCalls
		}
	} else if e.Action != event.Run {
		t.at = n.Parent
		if b.Nodes[t.at].Method == NoMethod {
			t.latest.ended, t.latest.endedCPU = e.Wall, e.CPU
			b.Wall += e.Wall - t.latest.began
		}
	}
	if e.Action == event.Run && !b.hasRuns {
		b.beginRuns()
	}
	if b.hasRuns {
		b.addToCode(t, e, spent)
	}
	return in, spent
}

// beginRuns starts the sums by code, which cost nothing until the first run. The calls that are open have no sites.
func (b *Builder) beginRuns() {
	b.hasRuns = true
	b.runs = newSums()
	b.sites = newSums()
	for i := range b.threads {
		t := &b.threads[i]
		for at := t.at; b.Nodes[at].Method != NoMethod; at = b.Nodes[at].Parent {
			t.callers = append(t.callers, caller{})
		}
	}
}

// addToCode keeps the sums by code, once an event has moved its thread's cursor.
func (b *Builder) addToCode(c *Cursor, e *event.Event, spent uint64) {
	c.builder = b
	b.runs.all[c.running].time += spent
	c.running = 0
	switch {
	case e.Action == event.Enter:
		c.enterSite()
	case e.Action != event.Run:
		c.leaveSite()
	case len(c.callers) > 0:
		c.last = e.Code()
		if c.last != event.NoCode {
			c.running = b.runs.find(placed{c.at, c.last})
			b.runs.all[c.running].count++
		}
	}
}

func (b *Builder) addNode(n Node) NodeID {
	b.Nodes = append(b.Nodes, n)
	return NodeID(len(b.Nodes) - 1)
}

func (b *Builder) nodeFor(c call, thread event.ThreadID) NodeID {
	slot := b.recentSlot(c)
	if n := &b.Nodes[*slot]; n.Parent == c.from && n.Method == c.method {
		return *slot
	}
	*slot = b.nodeOf[c]
	if *slot == Root {
		*slot = b.addNode(Node{Parent: c.from, Method: c.method, Thread: thread})
		b.nodeOf[c] = *slot
	}
	return *slot
}

// merge returns the first method that is the same function.
func (b *Builder) merge(id event.MethodID) event.MethodID {
	merged := event.At(&b.merged, id)
	if *merged == 0 {
		b.Called = append(b.Called, id)
		key := b.Table.Method(id).Identity()
		if _, known := b.firstOf[key]; !known {
			b.firstOf[key] = id
		}
		*merged = b.firstOf[key] + 1
	}
	return *merged - 1
}

func (b *Builder) Close() error {
	b.nodeOf = nil
	b.Unit = b.Table.Unit
	b.Length = max(b.Table.End, b.Table.Start) - b.Table.Start
	if b.Table.Unit == event.Samples {
		for i := range b.Nodes {
			b.Nodes[i].Calls = 0
		}
	}
	b.runs.complete()
	b.sites.complete()
	b.complete()
	return nil
}

// Ended sums the outermost calls that ended before the stream did. Any other was cut off by its end.
func (b *Builder) Ended() (calls, time uint64) {
	for _, thread := range b.Children(Root) {
		for _, id := range b.Children(thread) {
			calls += b.Nodes[id].Calls
			time += b.Nodes[id].Total
		}
	}
	for _, t := range b.threads {
		if t.at != Root && t.latest.ended >= b.Table.End && calls > 0 {
			calls--
			time -= t.latest.endedCPU - t.latest.beganCPU
		}
	}
	return calls, time
}

// Threads returns how many have had a call.
func (b *Builder) Threads() (count int) {
	for _, t := range b.threads {
		if t.at != Root {
			count++
		}
	}
	return count
}
