// Package profile sums a stream into a call tree, which every output that is
// not a timeline is made from. Times are thread times.
package profile

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"emutrace/pipeline/internal/diag"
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

// Profile is a call tree.
type Profile struct {
	Table *event.Table
	Nodes []Node // a parent comes before its children

	// The children of a node are children[firstChild[id]:firstChild[id+1]].
	children   []NodeID
	firstChild []uint32
	shown      []*event.Method // by id
	placing    sync.Once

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

// Thread returns the thread that a node is on.
func (p *Profile) Thread(id NodeID) event.Thread { return p.Table.Thread(p.Nodes[id].Thread) }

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

// CheckStacks refuses a profile that is too large for a format that lists each stack in full,
// and so grows with the square of the depth. The format keeps at most depth frames of a stack.
// Unless it counts calls, it leaves out the stacks that have no time of their own.
func (p *Profile) CheckStacks(depth int, countsCalls bool) error {
	const maxFrames = 1 << 27
	frames := 0
	for n, stack := range p.Stacks(Root) {
		if n.Self > 0 || countsCalls {
			frames += min(len(stack), depth)
		}
		if frames > maxFrames {
			return diag.OverLimit("the stacks hold too many frames", maxFrames, "",
				"use --format html or --min-duration")
		}
	}
	return nil
}

// WithTimes returns the same calls in the same order, with other times of their own, by node.
func (p *Profile) WithTimes(self []uint64) *Profile {
	other := &Profile{Table: p.Table, Nodes: slices.Clone(p.Nodes), children: p.children, firstChild: p.firstChild}
	for id := range other.Nodes {
		other.Nodes[id].Self = 0
		other.Nodes[id].Total = 0
	}
	for id, time := range self {
		other.Nodes[id].Self = time
	}
	other.sumTotals()
	return other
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
	longestFirst := func(a, b NodeID) int { return cmp.Compare(p.Nodes[b].Total, p.Nodes[a].Total) }
	for id := range p.Nodes {
		slices.SortStableFunc(p.Children(NodeID(id)), longestFirst)
	}
}
