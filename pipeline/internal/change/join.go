package change

import (
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// This file lays two call trees over each other.

// twins is the nodes of each side that become one.
type twins struct {
	function event.MethodID
	nodes    [2][]profile.NodeID
	// replaced has, for a new call, the old ones that it may have taken the place of.
	replaced []profile.NodeID
}

type joiner struct {
	*Comparison
	linesUp bool
	joined  [2][]profile.Node
	moved   [2]map[profile.NodeID]bool // those that have left their callers
}

func (c *Comparison) join(linesUp bool) *Change {
	j := joiner{Comparison: c, linesUp: linesUp, moved: [2]map[profile.NodeID]bool{{}, {}}}
	threads := twins{function: profile.NoMethod}
	for s := range c.sides {
		j.joined[s] = []profile.Node{{Method: profile.NoMethod}}
		threads.nodes[s] = c.sides[s].Children(profile.Root)
	}
	j.add(profile.Root, &threads)
	current := profile.OfNodes(c.table, c.sides[newer].Unit, j.joined[newer])
	return &Change{Old: current.WithCosts(j.joined[older]), New: current}
}

func (j *joiner) add(parent profile.NodeID, t *twins) {
	id := profile.NodeID(len(j.joined[newer]))
	for s, side := range j.sides {
		sum := profile.Node{Parent: parent, Method: t.function}
		for _, node := range t.nodes[s] {
			sum.Calls += side.Nodes[node].Calls
			sum.Self += side.Nodes[node].Self
		}
		j.joined[s] = append(j.joined[s], sum)
	}
	callees, byFunction := j.calleesOf(t)
	if j.linesUp {
		j.lineUp(t, callees, byFunction)
	}
	for _, callee := range callees {
		j.add(id, callee)
	}
}

// lineUp also puts the callees that have gone last, as a new one may take calls from them.
func (j *joiner) lineUp(t *twins, callees []*twins, byFunction map[event.MethodID]*twins) {
	const mostReplacements = 4
	j.moveUp(older, t.replaced, byFunction, 0)
	if t.nodes[newer] == nil || t.nodes[older] == nil && t.replaced == nil {
		return
	}
	var gone []profile.NodeID
	var fresh []*twins
	for _, callee := range callees {
		if callee.nodes[newer] == nil {
			j.moveUp(older, callee.nodes[older], byFunction, 0)
		}
	}
	for _, callee := range callees {
		if callee.nodes[older] == nil && t.nodes[older] != nil {
			j.moveUp(newer, callee.nodes[newer], byFunction, 0)
			fresh = append(fresh, callee)
		}
	}
	for _, callee := range callees {
		if callee.nodes[newer] == nil {
			gone = append(gone, callee.nodes[older]...)
		}
	}
	for _, callee := range fresh[:min(len(fresh), mostReplacements)] {
		callee.replaced = gone
	}
	slices.SortStableFunc(
		callees,
		func(a, b *twins) int { return min(len(b.nodes[newer]), 1) - min(len(a.nodes[newer]), 1) },
	)
}

func (j *joiner) calleesOf(t *twins) (callees []*twins, byFunction map[event.MethodID]*twins) {
	byFunction = map[event.MethodID]*twins{}
	for s, side := range j.sides {
		for _, node := range t.nodes[s] {
			for _, child := range side.Children(node) {
				if j.moved[s][child] {
					continue
				}
				function := side.joint[side.Nodes[child].Method]
				if byFunction[function] == nil {
					byFunction[function] = &twins{function: function}
					callees = append(callees, byFunction[function])
				}
				byFunction[function].nodes[s] = append(byFunction[function].nodes[s], child)
			}
		}
	}
	return callees, byFunction
}

// moveUp looks under calls that only one side makes, for those which the other side makes directly.
func (j *joiner) moveUp(s int, nodes []profile.NodeID, callees map[event.MethodID]*twins, depth int) {
	const deepest = 8
	side := j.sides[s]
	for _, node := range nodes {
		for _, child := range side.Children(node) {
			direct := callees[side.joint[side.Nodes[child].Method]]
			switch {
			case j.moved[s][child] || depth == deepest:
			case direct == nil || direct.nodes[1-s] == nil:
				j.moveUp(s, []profile.NodeID{child}, callees, depth+1)
			case j.amount(s, direct.nodes[s]) < j.amount(1-s, direct.nodes[1-s]):
				direct.nodes[s] = append(direct.nodes[s], child)
				j.moved[s][child] = true
			}
		}
	}
}

// amount returns the calls of some nodes, or their time if they are sampled.
func (j *joiner) amount(s int, nodes []profile.NodeID) (sum uint64) {
	for _, id := range nodes {
		if n := &j.sides[s].Nodes[id]; j.table.Unit == event.Samples {
			sum += n.Total
		} else {
			sum += n.Calls
		}
	}
	return sum
}
