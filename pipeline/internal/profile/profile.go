// Package profile sums a stream into a call tree, which every output that is
// not a timeline is made from. Times are thread times.
package profile

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	"emutrace/pipeline/internal/event"
)

// NodeID indexes a profile's nodes.
type NodeID uint32

// Root is the node whose children are the threads.
const Root NodeID = 0

// NoMethod is the method of the root and of the threads' nodes.
const NoMethod event.MethodID = 1<<32 - 1

// Node is one path of calls on one thread.
type Node struct {
	Calls       uint64 // 0 in a sampled profile
	Self, Total uint64
	Parent      NodeID
	Method      event.MethodID // of methods that are one function, the first
	Thread      event.ThreadID
}

// Cost returns the node's figures.
func (n *Node) Cost() Cost { return Cost{Calls: n.Calls, Self: n.Self, Total: n.Total} }

// Profile is a call tree.
type Profile struct {
	Table  *event.Table
	Unit   event.Unit // of its times: the table's, until it is scaled
	Length uint64     // of the whole run, in wall time
	Nodes  []Node     // a parent comes before its children

	// The children of a node are children[firstChild[id]:firstChild[id+1]].
	children   []NodeID
	firstChild []uint32
	shown      []*event.Method // by id
	placing    sync.Once

	pooled map[event.ThreadID]*pool

	runs  sums // by the node that ran the code
	sites sums // by the callee, and the code that called it
}

// Method returns a node's method, told from its namesakes.
func (p *Profile) Method(id event.MethodID) *event.Method {
	p.placing.Do(func() {
		var used event.Used
		for _, n := range p.Nodes {
			if n.Method != NoMethod {
				used.Add(n.Method)
			}
		}
		p.shown = p.Table.Shown(used.IDs)
	})
	return p.shown[id]
}

// Time returns the time spent inside any call.
func (p *Profile) Time() uint64 { return p.Nodes[Root].Total }

// Children returns a node's children, the longest first.
func (p *Profile) Children(id NodeID) []NodeID {
	return p.children[p.firstChild[id]:p.firstChild[id+1]]
}

// Thread returns the thread that a node is on, or one that stands for all of a pool.
func (p *Profile) Thread(id NodeID) event.Thread {
	if pool := p.pooled[p.Nodes[id].Thread]; pool != nil && pool.threads > 1 {
		return event.Thread{
			PID:     event.NoPID,
			Process: event.NoPID,
			Name:    fmt.Sprintf("%s (%d threads)", pool.name, pool.threads),
		}
	}
	return p.Table.Thread(p.Nodes[id].Thread)
}

// Paths visits a node and all below it, depth first. A path runs from start to
// the node visited, and is valid only until the next.
func (p *Profile) Paths(start NodeID) iter.Seq[[]NodeID] {
	return func(yield func([]NodeID) bool) {
		var path []NodeID
		unvisited := [][]NodeID{{start}} // by depth
		for depth := 0; depth >= 0; {
			if len(unvisited[depth]) == 0 {
				depth--
				continue
			}
			id := unvisited[depth][0]
			unvisited[depth] = unvisited[depth][1:]
			path = append(path[:depth], id)
			if !yield(path) {
				return
			}
			depth++
			unvisited = append(unvisited[:depth], p.Children(id))
		}
	}
}

// Stacks visits each call at or below a node, which is the root or a thread,
// with its methods from the outermost in.
func (p *Profile) Stacks(start NodeID) iter.Seq2[*Node, []event.MethodID] {
	return func(yield func(*Node, []event.MethodID) bool) {
		var stack []event.MethodID
		threadDepth := 0
		for path := range p.Paths(start) {
			n := &p.Nodes[path[len(path)-1]]
			if n.Method == NoMethod {
				threadDepth = len(path)
				continue
			}
			stack = append(stack[:len(path)-threadDepth-1], n.Method)
			if !yield(n, stack) {
				return
			}
		}
	}
}

// OfNodes returns the profile of some nodes, which need no totals.
func OfNodes(table *event.Table, unit event.Unit, nodes []Node) *Profile {
	p := &Profile{Table: table, Unit: unit, Nodes: nodes}
	p.complete()
	return p
}

// WithCosts returns the same paths in the same order, with the calls and the own times that other nodes have.
func (p *Profile) WithCosts(nodes []Node) *Profile {
	other := &Profile{Table: p.Table, Unit: p.Unit, Nodes: nodes, children: p.children, firstChild: p.firstChild}
	other.sumTotals()
	return other
}

// WithTimes returns the same calls in the same order, with other times of their own, by node.
func (p *Profile) WithTimes(self []uint64) *Profile {
	nodes := slices.Clone(p.Nodes)
	for id := range nodes {
		nodes[id].Self = 0
		nodes[id].Total = 0
	}
	for id, time := range self {
		nodes[id].Self = time
	}
	return p.WithCosts(nodes)
}

func (p *Profile) sumTotals() {
	for id := len(p.Nodes) - 1; id > 0; id-- {
		n := &p.Nodes[id]
		n.Total += n.Self
		p.Nodes[n.Parent].Total += n.Total
	}
}

// Heaviest marks at most count nodes besides the root. The weight of a node must
// not exceed its parent's, so that what is marked is a tree.
func (p *Profile) Heaviest(count int, weight func(NodeID) float64) []bool {
	type ranked struct {
		id     NodeID
		weight float64
	}
	ranking := make([]ranked, len(p.Nodes)-1)
	for i := range ranking {
		ranking[i] = ranked{NodeID(i + 1), weight(NodeID(i + 1))}
	}
	slices.SortFunc(ranking, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.id, b.id))
	})
	marked := make([]bool, len(p.Nodes))
	marked[Root] = true
	for _, r := range ranking[:min(count, len(ranking))] {
		marked[r.id] = true
	}
	return marked
}

// complete works out totals and children from each node's own time and parent.
func (p *Profile) complete() {
	p.firstChild = make([]uint32, len(p.Nodes)+1)
	p.sumTotals()
	for _, n := range p.Nodes[1:] {
		p.firstChild[n.Parent]++
	}
	for id := range p.Nodes {
		p.firstChild[id+1] += p.firstChild[id]
	}
	p.children = make([]NodeID, len(p.Nodes)-1)
	for id := len(p.Nodes) - 1; id > 0; id-- {
		place := &p.firstChild[p.Nodes[id].Parent]
		*place--
		p.children[*place] = NodeID(id)
	}
	p.SortChildren(func(a, b NodeID) int { return cmp.Compare(p.Nodes[b].Total, p.Nodes[a].Total) })
}

// SortChildren puts each node's in another order.
func (p *Profile) SortChildren(order func(a, b NodeID) int) {
	for id := range p.Nodes {
		slices.SortStableFunc(p.Children(NodeID(id)), order)
	}
}
