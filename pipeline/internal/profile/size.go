package profile

import (
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

// maxFrames is the limit on a format that lists each stack in full, and so grows with the square of the depth.
const maxFrames = 1 << 27

// ErrTooManyFrames is the refusal at that limit.
var ErrTooManyFrames = diag.OverLimit("the stacks hold too many frames", maxFrames, "",
	"use --format html or --min-duration")

// CheckStacks refuses a profile that is too large for such a format. The format keeps at most depth frames of a
// stack. Unless it counts calls, it leaves out the stacks that have no time of their own.
func (p *Profile) CheckStacks(depth int, countsCalls bool) error {
	frames := 0
	for n, stack := range p.Stacks(Root) {
		if n.Self > 0 || countsCalls {
			frames += min(len(stack), depth)
		}
		if frames > maxFrames {
			return ErrTooManyFrames
		}
	}
	return nil
}

// CutToFit cuts the deepest stacks short until every such format takes the profile. The time of the calls that go is
// their callers'. It returns the depth that is left.
func (p *Profile) CutToFit() int {
	depths := make([]int, len(p.Nodes))
	var paths []int // by depth
	for id, n := range p.Nodes {
		if n.Method != NoMethod {
			depths[id] = depths[n.Parent] + 1
		}
		*event.At(&paths, event.MethodID(depths[id]))++
	}
	deepest, frames := 0, 0
	for deepest+1 < len(paths) && frames+(deepest+1)*paths[deepest+1] <= maxFrames {
		deepest++
		frames += deepest * paths[deepest]
	}
	for id := range p.Nodes {
		n := &p.Nodes[id]
		if depths[id] == deepest {
			n.Self = n.Total
		} else if depths[id] > deepest {
			n.Calls, n.Self, n.Total = 0, 0, 0
		}
	}
	p.dropChildren(func(parent NodeID) bool { return depths[parent] >= deepest })
	return deepest
}

func (p *Profile) dropChildren(isLeaf func(NodeID) bool) {
	var children []NodeID
	firstChild := make([]uint32, len(p.Nodes)+1)
	for id := range NodeID(len(p.Nodes)) {
		if !isLeaf(id) {
			children = append(children, p.Children(id)...)
		}
		firstChild[id+1] = uint32(len(children))
	}
	p.children, p.firstChild = children, firstChild
}
