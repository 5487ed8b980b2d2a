package change

import (
	"cmp"
	"math"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// This file says why a time has changed, and parts the whole change among a few paths.

// Why says in words whether some calls have become more or longer. It is "" if their time is the same.
func Why(before, after profile.Cost) string {
	const most = 0.8
	switch share := shareOfCalls(before, after); {
	case before.Calls == 0 && (before.Total == 0 || after.Calls > 0):
		return "new"
	case after.Calls == 0 && (after.Total == 0 || before.Calls > 0):
		return "gone"
	case before.Total == after.Total || before.Calls == 0:
		return ""
	case share >= most:
		return callsText(before, after)
	case share <= 1-most:
		return workText(before, after)
	}
	return callsText(before, after) + ", and " + workText(before, after)
}

// shareOfCalls returns how much of a change would be left if each call took as long as before.
func shareOfCalls(before, after profile.Cost) float64 {
	if before.Calls == 0 || before.Total == after.Total {
		return 0
	}
	byCalls := (float64(after.Calls) - float64(before.Calls)) * float64(before.Total) / float64(before.Calls)
	return byCalls / (float64(after.Total) - float64(before.Total))
}

func callsText(before, after profile.Cost) string {
	if after.Calls > before.Calls {
		return "more calls"
	}
	return "fewer calls"
}

func workText(before, after profile.Cost) string {
	if float64(after.Total)/float64(after.Calls) > float64(before.Total)/float64(before.Calls) {
		return "more work in each"
	}
	return "less work in each"
}

// Costs returns those of a node on each side.
func (c *Change) Costs(id profile.NodeID) (before, after profile.Cost) {
	return c.Old.Nodes[id].Cost(), c.New.Nodes[id].Cost()
}

// Cause is the end of some paths, and the part of the whole change that arises there.
type Cause struct {
	Node  profile.NodeID // of the path with the largest part
	Depth int            // how many of its last calls all the paths share
	Delta int64
	Why   string
}

// Causes returns them with the largest first. Their deltas add up to the whole change. The paths on which one function
// calls another are one cause, or a recursion would scatter it.
func (c *Change) Causes() []Cause {
	largestFirst := func(a, b Cause) int { return cmp.Compare(Size(b.Delta), Size(a.Delta)) }
	var parts, causes []Cause
	for _, thread := range c.New.Children(profile.Root) {
		parts = c.appendCauses(parts, thread)
	}
	slices.SortStableFunc(parts, largestFirst)
	indexOf := map[[2]event.MethodID]int{}
	for _, part := range parts {
		n := &c.New.Nodes[part.Node]
		edge := [2]event.MethodID{c.New.Nodes[n.Parent].Method, n.Method}
		if _, isKnown := indexOf[edge]; !isKnown {
			indexOf[edge] = len(causes)
			causes = append(causes, Cause{Node: part.Node, Depth: math.MaxInt, Why: part.Why})
		}
		cause := &causes[indexOf[edge]]
		cause.Delta += part.Delta
		cause.Depth = c.sharedCalls(cause.Node, part.Node, cause.Depth)
	}
	slices.SortStableFunc(causes, largestFirst)
	return causes
}

// sharedCalls counts the last calls that two paths have in common, up to a most.
func (c *Change) sharedCalls(a, b profile.NodeID, most int) (count int) {
	nodes := c.New.Nodes
	for ; count < most && nodes[a].Method == nodes[b].Method && nodes[a].Method != profile.NoMethod; count++ {
		a, b = nodes[a].Parent, nodes[b].Parent
	}
	return count
}

// Size returns how large a change is, whichever way it goes.
func Size(delta int64) int64 { return max(delta, -delta) }

// appendCauses stops at calls that have become more or fewer, as all under them only follows from that.
func (c *Change) appendCauses(causes []Cause, id profile.NodeID) []Cause {
	const near = 0.2
	before, after := c.Costs(id)
	rest := c.Delta(id)
	isCall := c.New.Nodes[id].Method != profile.NoMethod
	if rest != 0 && isCall && (c.IsNew(id) || c.IsGone(id) || math.Abs(shareOfCalls(before, after)-1) <= near) {
		return append(causes, Cause{Node: id, Delta: rest, Why: Why(before, after)})
	}
	own := int64(after.Self - before.Self)
	for _, child := range c.New.Children(id) {
		// The work of a function that is inlined has only moved between it and its caller.
		hasMoved := c.IsGone(child) && own > 0 || c.IsNew(child) && own < 0
		if delta := c.Delta(child); !hasMoved {
			causes = c.appendCauses(causes, child)
			rest -= delta
		}
	}
	if rest == 0 {
		return causes
	}
	after.Total = before.Total + uint64(rest)
	if int64(after.Total) <= 0 {
		after.Total = 1 // its callees have shrunk too
	}
	return append(causes, Cause{Node: id, Delta: rest, Why: Why(before, after)})
}

// Path returns the calls that lead to a node, the outermost first.
func (c *Change) Path(id profile.NodeID) (path []profile.NodeID) {
	for ; c.New.Nodes[id].Method != profile.NoMethod; id = c.New.Nodes[id].Parent {
		path = append(path, id)
	}
	slices.Reverse(path)
	return path
}
