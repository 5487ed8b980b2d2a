package profile

import "emutrace/pipeline/internal/event"

// Cost is the sum of some calls. In Total, time inside nested ones counts once.
type Cost struct {
	Calls, Self, Total uint64

	// The last node that added to Total, and its place in its path.
	outermost NodeID
	depth     int
}

func (c *Cost) add(n *Node, path []NodeID) {
	c.Calls += n.Calls
	c.Self += n.Self
	if nested := c.outermost != Root && c.depth < len(path) && path[c.depth] == c.outermost; !nested {
		c.Total += n.Total
		c.depth = len(path) - 1
		c.outermost = path[c.depth]
	}
}

// Function is all calls of a method.
type Function struct {
	Method event.MethodID
	Cost
}

// Edge is all calls of one method by another.
type Edge struct {
	Caller, Callee event.MethodID
	Cost
}

// Functions sums the calls at and below a node, in order of first visit.
func (p *Profile) Functions(start NodeID) (functions []Function, edges []Edge) {
	functionAt := map[event.MethodID]int{}
	edgeAt := map[[2]event.MethodID]int{}
	for path := range p.Paths(start) {
		n := &p.Nodes[path[len(path)-1]]
		if n.Method == NoMethod {
			continue
		}
		if _, known := functionAt[n.Method]; !known {
			functionAt[n.Method] = len(functions)
			functions = append(functions, Function{Method: n.Method})
		}
		functions[functionAt[n.Method]].add(n, path)

		pair := [2]event.MethodID{p.Nodes[n.Parent].Method, n.Method}
		if pair[0] == NoMethod {
			continue
		}
		if _, known := edgeAt[pair]; !known {
			edgeAt[pair] = len(edges)
			edges = append(edges, Edge{Caller: pair[0], Callee: pair[1]})
		}
		edges[edgeAt[pair]].add(n, path)
	}
	return functions, edges
}

// Recursive marks the nodes that are inside another call of their method.
func (p *Profile) Recursive() []bool {
	marked := make([]bool, len(p.Nodes))
	var costs []Cost // by method
	for path := range p.Paths(Root) {
		id := path[len(path)-1]
		if n := &p.Nodes[id]; n.Method != NoMethod {
			cost := event.At(&costs, n.Method)
			cost.add(n, path)
			marked[id] = cost.outermost != id
		}
	}
	return marked
}
