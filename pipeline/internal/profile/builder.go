package profile

import (
	"emutrace/pipeline/internal/event"
)

// Builder is the sink that makes a profile. The profile is complete once it is closed.
type Builder struct {
	Profile
	threads []cursor
	// recent is a direct-mapped cache in front of nodeOf.
	recent  [1 << 14]NodeID
	nodeOf  map[call]NodeID
	merged  []event.MethodID // by method, one more than the id that stands for it
	firstOf map[event.Identity]event.MethodID
}

type cursor struct {
	at      NodeID
	cpu     uint64
	running uint32       // the index in runs of the code that it is in, or 0
	last    event.CodeID // that its innermost call ran
	callers []caller     // for each open call, if there may be runs
}

// caller is what a call has interrupted.
type caller struct {
	last  event.CodeID
	site  uint32 // an index in sites, or 0
	since uint64
}

type call struct {
	from   NodeID
	method event.MethodID
}

// NewBuilder returns a Builder with no calls.
func NewBuilder(table *event.Table) *Builder {
	return &Builder{
		Profile: Profile{Table: table, Nodes: []Node{{Method: NoMethod}}},
		nodeOf:  map[call]NodeID{}, firstOf: map[event.Identity]event.MethodID{},
	}
}

func (b *Builder) Write(batch []event.Event) error {
	for i := range batch {
		if e := &batch[i]; e.Action != event.Run || !b.addRunAfterRun(e) {
			b.Add(e)
		}
	}
	return nil
}

// addRunAfterRun is the short way for the commonest event, where it applies.
func (b *Builder) addRunAfterRun(e *event.Event) bool {
	if int(e.Thread) >= len(b.threads) || b.threads[e.Thread].running == 0 || e.Code() == event.NoCode {
		return false
	}
	t := &b.threads[e.Thread]
	b.Nodes[t.at].Self += e.CPU - t.cpu
	b.runs.all[t.running].time += e.CPU - t.cpu
	t.cpu = e.CPU
	if t.last != e.Code() {
		t.last = e.Code()
		t.running = b.runs.find(placed{t.at, t.last})
	}
	b.runs.all[t.running].count++
	return true
}

// Add takes one event. It returns the call that its thread was in until then, and
// for how long since its previous event; that is 0 outside any call.
func (b *Builder) Add(e *event.Event) (in NodeID, spent uint64) {
	t := event.At(&b.threads, e.Thread)
	if t.at == Root {
		t.at = b.addNode(Node{Method: NoMethod, Thread: e.Thread})
	}
	n := &b.Nodes[t.at]
	in = t.at
	if n.Method != NoMethod {
		spent = e.CPU - t.cpu
		n.Self += spent
	}
	t.cpu = e.CPU
	if e.Action == event.Enter {
		t.at = b.nodeFor(call{t.at, b.merge(e.Method)}, e.Thread)
		b.Nodes[t.at].Calls++
	} else if e.Action != event.Run {
		t.at = n.Parent
	}
	if b.Table.WantsRuns {
		b.addToCode(t, e, spent)
	}
	return in, spent
}

// At returns the call that a thread is in, once it has had an event.
func (b *Builder) At(thread event.ThreadID) NodeID { return b.threads[thread].at }

// addToCode keeps the sums by code, once an event has moved its thread's cursor.
func (b *Builder) addToCode(t *cursor, e *event.Event, spent uint64) {
	if t.running != 0 {
		b.runs.all[t.running].time += spent
		t.running = 0
	}
	switch {
	case e.Action == event.Enter:
		from := caller{last: t.last, since: e.CPU}
		if t.last != event.NoCode {
			from.site = b.sites.find(placed{t.at, t.last})
			b.sites.all[from.site].count++
		}
		t.callers = append(t.callers, from)
		t.last = event.NoCode
	case e.Action != event.Run:
		from := t.callers[len(t.callers)-1]
		t.callers = t.callers[:len(t.callers)-1]
		t.last = from.last
		if from.site != 0 {
			b.sites.all[from.site].time += e.CPU - from.since
		}
	case len(t.callers) > 0:
		t.last = e.Code()
		if t.last != event.NoCode {
			t.running = b.runs.find(placed{t.at, t.last})
			b.runs.all[t.running].count++
		}
	}
}

func (b *Builder) addNode(n Node) NodeID {
	b.Nodes = append(b.Nodes, n)
	return NodeID(len(b.Nodes) - 1)
}

func (b *Builder) nodeFor(c call, thread event.ThreadID) NodeID {
	slot := &b.recent[(uint32(c.from)*31+uint32(c.method))%uint32(len(b.recent))]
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
