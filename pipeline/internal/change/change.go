// Package change compares the profiles of two builds: which function is which, and along which paths the time has changed.
package change

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// Change is two profiles with the same nodes and the same functions, in which all threads are one. A path that only
// one side has taken has no calls and no time on the other.
type Change struct {
	Old, New *profile.Profile
}

// Comparison is two profiles whose functions have been paired.
type Comparison struct {
	sides [2]side
	table *event.Table // of the functions of both
}

// The indexes of the sides.
const (
	older = iota
	newer
)

type side struct {
	*profile.Profile
	joint map[event.MethodID]event.MethodID // each function's id in the table of both
}

// Compare pairs the functions of two profiles.
func Compare(old, current *profile.Profile) *Comparison {
	c := &Comparison{table: &event.Table{Timing: current.Table.Timing, SumsWall: current.Table.SumsWall}}
	_, _ = c.table.AddThread(event.Thread{PID: event.NoPID, Name: "all threads"}) // the first has room
	before, after := functionsOf(old), functionsOf(current)
	pair(before, after)
	c.sides = [2]side{{old, map[event.MethodID]event.MethodID{}}, {current, map[event.MethodID]event.MethodID{}}}
	for _, f := range after {
		c.sides[newer].joint[f.id] = c.table.AddStandIn(*f.Method)
	}
	for _, f := range before {
		if f.partner != nil {
			c.sides[older].joint[f.id] = c.sides[newer].joint[f.partner.id]
		} else {
			c.sides[older].joint[f.id] = c.table.AddStandIn(*f.Method)
		}
	}
	return c
}

// ByCall keeps every call under its own caller, so that sums by function are those of each side.
func (c *Comparison) ByCall() *Change { return c.join(false) }

// ByPath lines paths up across a function that only one side calls there, as when it has been inlined or renamed. What it
// calls is then shown where the other side has that, and is neither a gain nor a loss.
func (c *Comparison) ByPath() *Change { return c.join(true) }

// Delta returns by how much the time at and under a node has grown.
func (c *Change) Delta(id profile.NodeID) int64 {
	return int64(c.New.Nodes[id].Total - c.Old.Nodes[id].Total)
}

// IsGone reports whether only the old side has taken a path, and IsNew whether only the new one has.
func (c *Change) IsGone(id profile.NodeID) bool { return isEmpty(&c.New.Nodes[id]) }
func (c *Change) IsNew(id profile.NodeID) bool  { return isEmpty(&c.Old.Nodes[id]) }

func isEmpty(n *profile.Node) bool { return n.Calls == 0 && n.Total == 0 }

// Differing marks the nodes at or under which calls or times differ.
func (c *Change) Differing() []bool {
	marked := make([]bool, len(c.New.Nodes))
	for id := len(marked) - 1; id > 0; id-- {
		before, after := &c.Old.Nodes[id], &c.New.Nodes[id]
		marked[id] = marked[id] || before.Calls != after.Calls || before.Self != after.Self
		marked[after.Parent] = marked[after.Parent] || marked[id]
	}
	return marked
}
