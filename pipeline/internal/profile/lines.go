package profile

import (
	"cmp"
	"iter"
	"slices"

	"emutrace/pipeline/internal/event"
)

// placed is some code on one path of calls.
type placed struct {
	node NodeID
	code event.CodeID
}

// sum is how often something happened at a place, and how long that took.
type sum struct {
	placed
	count, time uint64
}

// sums has one sum for each place. Its zero value is empty and complete.
type sums struct {
	all     []sum // the first stands for no place
	indexOf map[placed]uint32
	recent  *[recentSums]uint32 // a direct-mapped cache in front of indexOf
}

const recentSums = 1 << 16

func newSums() sums {
	return sums{all: make([]sum, 1), indexOf: map[placed]uint32{}, recent: new([recentSums]uint32)}
}

func (s *sums) recentSlot(at placed) *uint32 {
	const spread = 0x9e3779b1
	return &s.recent[(uint32(at.node)*spread+uint32(at.code))%recentSums]
}

// find returns the index of a place's sum.
func (s *sums) find(at placed) uint32 {
	slot := s.recentSlot(at)
	if s.all[*slot].placed == at {
		return *slot
	}
	*slot = s.indexOf[at]
	if *slot == 0 {
		*slot = uint32(len(s.all))
		s.indexOf[at] = *slot
		s.all = append(s.all, sum{placed: at})
	}
	return *slot
}

// complete sorts the sums by node, after which none can be added.
func (s *sums) complete() {
	if s.all != nil {
		*s = sums{all: s.all[1:]}
	}
	slices.SortStableFunc(s.all, func(a, b sum) int { return cmp.Compare(a.node, b.node) })
}

// of returns a node's sums.
func (s *sums) of(node NodeID) []sum {
	byNode := func(s sum, node NodeID) int { return cmp.Compare(s.node, node) }
	start, _ := slices.BinarySearchFunc(s.all, node, byNode)
	end, _ := slices.BinarySearchFunc(s.all, node+1, byNode)
	return s.all[start:end]
}

// instructions yields each instruction of a sum's code, with its share of the time.
func (p *Profile) instructions(s sum) iter.Seq2[event.Instruction, uint64] {
	return func(yield func(event.Instruction, uint64) bool) {
		all := p.Table.Code(s.code).Instructions
		for i, instruction := range all {
			if !yield(instruction, event.Share(s.time, i+1, len(all))-event.Share(s.time, i, len(all))) {
				return
			}
		}
	}
}

// Spent is the time that one path of calls spent at one position.
type Spent struct {
	Node   NodeID
	At     *event.Position // nil for time with no position
	Offset uint64          // of its first instruction that ran
	Time   uint64
}

// ByPosition yields where each node spent its own time, in the order of the nodes. A node's add up to its Self.
func (p *Profile) ByPosition() iter.Seq[Spent] {
	return func(yield func(Spent) bool) {
		for id := range p.Nodes {
			for _, spent := range p.SpentIn(NodeID(id), false) {
				if spent.Time > 0 && !yield(spent) {
					return
				}
			}
		}
	}
}

// HasCode reports whether a node has run code with positions.
func (p *Profile) HasCode(node NodeID) bool { return len(p.runs.of(node)) > 0 }

// SpentIn parts a node's own time by position, or by instruction. The first part is that with no position.
func (p *Profile) SpentIn(node NodeID, byInstruction bool) []Spent {
	all := []Spent{{Node: node, Time: p.Nodes[node].Self}}
	indexOf := map[event.Instruction]int{{}: 0}
	for _, s := range p.runs.of(node) {
		for instruction, time := range p.instructions(s) {
			key := instruction
			if !byInstruction || key.At == nil {
				key.Offset = 0
			}
			if _, known := indexOf[key]; !known {
				indexOf[key] = len(all)
				all = append(all, Spent{Node: node, At: instruction.At, Offset: instruction.Offset})
			}
			all[0].Time -= time
			all[indexOf[key]].Time += time
		}
	}
	return all
}

// LineTotal is what one source line cost in the frames of one function.
type LineTotal struct {
	Line      event.Line
	Method    event.MethodID
	Exclusive uint64
	Count     uint64 // that of its most executed instruction
}

// Lines returns the lines that ran, the hottest first. Time with no line is in none of them.
func (p *Profile) Lines() []LineTotal {
	type methodLine struct {
		method event.MethodID
		line   event.Line
	}
	type lineInstruction struct {
		line   int
		offset uint64
	}
	var all []LineTotal
	indexOf := map[methodLine]int{}
	counts := map[lineInstruction]uint64{}
	for _, s := range p.runs.all {
		for instruction, time := range p.instructions(s) {
			if instruction.At == nil || instruction.At.Line == (event.Line{}) {
				continue
			}
			key := methodLine{p.Nodes[s.node].Method, instruction.At.Line}
			if _, known := indexOf[key]; !known {
				indexOf[key] = len(all)
				all = append(all, LineTotal{Line: key.line, Method: key.method})
			}
			counted := lineInstruction{indexOf[key], instruction.Offset}
			counts[counted] += s.count
			total := &all[counted.line]
			total.Exclusive += time
			total.Count = max(total.Count, counts[counted])
		}
	}
	slices.SortStableFunc(all, func(a, b LineTotal) int {
		return cmp.Or(cmp.Compare(b.Exclusive, a.Exclusive),
			cmp.Compare(a.Line.File, b.Line.File), cmp.Compare(a.Line.Number, b.Line.Number))
	})
	return all
}

// CallSite is the calls that one position made on one path.
type CallSite struct {
	Callee           NodeID
	At               *event.Position // nil if unknown
	Offset           uint64          // of one of its call instructions
	Calls, Inclusive uint64
}

// CallSites yields where each node was called from, in the order of the nodes. A node's add up to its Calls and Total.
func (p *Profile) CallSites() iter.Seq[CallSite] {
	return func(yield func(CallSite) bool) {
		for id, n := range p.Nodes {
			if n.Method == NoMethod {
				continue
			}
			for _, site := range p.SitesOf(NodeID(id)) {
				if !yield(site) {
					return
				}
			}
		}
	}
}

// SitesOf returns where one node was called from.
func (p *Profile) SitesOf(callee NodeID) []CallSite {
	all := []CallSite{{Callee: callee, Calls: p.Nodes[callee].Calls, Inclusive: p.Nodes[callee].Total}}
	indexOf := map[*event.Position]int{nil: 0}
	for _, s := range p.sites.of(callee) {
		call := p.Table.Code(s.code).Call()
		at := call.At
		if _, known := indexOf[at]; !known {
			indexOf[at] = len(all)
			all = append(all, CallSite{Callee: callee, At: at, Offset: call.Offset})
		}
		all[0].Calls -= s.count
		all[0].Inclusive -= s.time
		all[indexOf[at]].Calls += s.count
		all[indexOf[at]].Inclusive += s.time
	}
	return slices.DeleteFunc(all, func(site CallSite) bool { return site.Calls+site.Inclusive == 0 })
}
