package page

// This file keeps the order of a stream's calls in bounded memory, beside their sums on both clocks.
// A short stream is kept whole. In a long one, time is cut into slots, and the calls of a slot that has
// many are merged: one stack, sampled by its share of the time, stands for them all.

import (
	"math/rand/v2"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/profile"
)

// Point says where a thread is from a moment until its next point.
type Point struct {
	Wall, CPU uint64
	Node      profile.NodeID
	Floor     uint32 // how many of its frames are the same calls as at the point before
	Core      event.Core
	Flags     Flags
}

// Flags are a point's traits.
type Flags uint8

// The flags.
const (
	Merged  Flags = 1 << iota // its node is a sample
	Dropped                   // its node is too small for the page, and a caller stands for it
)

// pointsInSlot is the most that a slot has before they are merged.
const pointsInSlot = 6

// timelineBuilder is the sink that makes a timeline and its profile.
type timelineBuilder struct {
	*profile.Builder
	// WallSelf is each node's own time on the wall clock.
	WallSelf []uint64

	budget   int
	points   int
	slotBits uint // a slot is 2 to this power long, once any are merged
	merging  bool
	lanes    []lane
	trail    profile.Trail
	random   *rand.Rand
}

// lane is one thread's points.
type lane struct {
	points []Point
	depth  uint32
	core   event.Core

	slot      uint64
	slotStart int // the index of the slot's first point
	merged    bool
	// The slot's sample is replaced when the time that it stands for passes a threshold.
	weight, threshold uint64
}

// newTimelineBuilder returns a Builder that keeps about as many points as a budget, or none of a sampled stream.
func newTimelineBuilder(table *event.Table, budget int) *timelineBuilder {
	// The seed is fixed, as an output depends only on its input.
	return &timelineBuilder{Builder: profile.NewBuilder(table), budget: budget, random: rand.New(rand.NewPCG(1, 1))}
}

// Points returns a thread's, in order.
func (b *timelineBuilder) Points(thread event.ThreadID) []Point {
	return event.At(&b.lanes, thread).points
}

// SlotLength returns the longest time for which calls are merged, or 0 if none are.
func (b *timelineBuilder) SlotLength() uint64 {
	if !b.merging {
		return 0
	}
	return 1 << b.slotBits
}

// WantsSwitches makes it an [event.SwitchSink]. With them a thread has run either all the way from one point to the
// next, or not at all.
func (b *timelineBuilder) WantsSwitches() bool { return true }

func (b *timelineBuilder) Write(batch []event.Event) error {
	if b.Table.Unit == event.Samples || b.Table.IsSummed {
		return b.Builder.Write(batch)
	}
	start := 0
	for i := range batch {
		if batch[i].Action == event.Switch {
			b.addCalls(batch[start:i], b.Follow(batch[start:i]))
			b.addSwitch(&batch[i])
			start = i + 1
		}
	}
	b.addCalls(batch[start:], b.Follow(batch[start:]))
	return nil
}

// Lend makes it a [profile.Lender].
func (b *timelineBuilder) Lend(loan profile.Loan) *profile.Cursor {
	c := profile.Lending{Builder: b.Builder}.Lend(loan)
	c.Trail = &b.trail
	return c
}

// Reclaim adds the points that a cursor has passed.
func (b *timelineBuilder) Reclaim(c *profile.Cursor) {
	b.addCalls(b.trail.Events, b.trail.After)
	b.trail = profile.Trail{Events: b.trail.Events[:0], After: b.trail.After[:0]}
	c.Trail = nil
}

// addCalls takes events that have been summed, and the node that each has led to.
func (b *timelineBuilder) addCalls(events []event.Event, nodes []profile.NodeID) {
	b.WallSelf = append(b.WallSelf, make([]uint64, len(b.Nodes)-len(b.WallSelf))...)
	for i := 0; i < len(events); i++ {
		l := event.At(&b.lanes, events[i].Thread)
		if l.merged {
			if taken := b.foldPlain(l, events[i:], nodes[i:]); taken > 0 {
				i += taken - 1
				continue
			}
		}
		if e := &events[i]; e.Action != event.Run {
			b.add(l, b.follow(l, e, nodes[i]))
		}
	}
}

func (b *timelineBuilder) addSwitch(e *event.Event) {
	l := event.At(&b.lanes, e.Thread)
	l.core = e.Core()
	if l.depth == 0 {
		return
	}
	if latest := &l.points[len(l.points)-1]; latest.Wall >= e.Wall {
		latest.Core = l.core
	} else {
		b.add(l, b.follow(l, e, latest.Node))
	}
}

// follow returns the point that an event leads to.
func (b *timelineBuilder) follow(l *lane, e *event.Event, node profile.NodeID) Point {
	if l.depth > 0 {
		latest := &l.points[len(l.points)-1]
		b.WallSelf[latest.Node] += e.Wall - latest.Wall
	}
	p := Point{Wall: e.Wall, CPU: e.CPU, Node: node, Floor: l.depth, Core: l.core}
	if e.Action == event.Enter {
		l.depth++
	} else if e.Action.IsCall() {
		l.depth--
		p.Floor = l.depth
	}
	return p
}

// add keeps to the budget at once, so that a page does not depend on how its stream was cut into batches.
func (b *timelineBuilder) add(l *lane, p Point) {
	b.place(l, p)
	for b.points > b.budget && b.slotBits < 63 {
		b.coarsen()
	}
}

func (b *timelineBuilder) place(l *lane, p Point) {
	slot := p.Wall >> b.slotBits
	if l.merged && slot == l.slot {
		b.fold(l, p)
		return
	}
	if slot != l.slot {
		l.slot = slot
		l.slotStart = len(l.points)
		l.merged = false
	}
	l.points = append(l.points, p)
	b.points++
	if b.merging && len(l.points)-l.slotStart > pointsInSlot {
		b.merge(l)
	}
}

// merge leaves two of the slot's points: a sample, and the latest.
func (b *timelineBuilder) merge(l *lane) {
	var all [pointsInSlot + 1]Point
	copy(all[:], l.points[l.slotStart:])
	l.points = append(l.points[:l.slotStart], all[0], all[0])
	l.points[l.slotStart].Flags |= Merged
	b.points -= len(all) - 2
	l.merged = true
	l.weight = 0
	l.threshold = 0
	for _, p := range all[1:] {
		b.fold(l, p)
	}
}

// fold makes a point the latest of a merged slot. The one that was the latest may become the sample.
func (b *timelineBuilder) fold(l *lane, p Point) {
	sample, latest := &l.points[l.slotStart], &l.points[l.slotStart+1]
	l.weight += p.CPU - latest.CPU
	if l.weight > l.threshold {
		const largest = 1 << 62
		sample.Node = latest.Node
		sample.Core = latest.Core
		l.threshold = uint64(min(float64(l.weight)/(1-b.random.Float64()), largest))
	}
	sample.Floor = min(sample.Floor, p.Floor)
	*latest = p
	latest.Floor = sample.Floor
}

// foldPlain is follow and fold in one, for the first events as long as they are of one thread, stay in its merged
// slot and inside a call, and leave the sample as it is. It returns how many.
func (b *timelineBuilder) foldPlain(l *lane, events []event.Event, nodes []profile.NodeID) (taken int) {
	sample, latest := &l.points[l.slotStart], &l.points[l.slotStart+1]
	thread := events[0].Thread
	lastWall := (l.slot+1)<<b.slotBits - 1
	lastCPU := latest.CPU + l.threshold - l.weight
	wall, cpu, node := latest.Wall, latest.CPU, latest.Node
	depth, floor := l.depth, sample.Floor
	for ; taken < len(events) && depth > 0; taken++ {
		e := &events[taken]
		if e.Thread != thread || e.Wall > lastWall || e.CPU > lastCPU || e.Action == event.Run {
			break
		}
		if e.Action == event.Enter {
			depth++
		} else {
			depth--
			floor = min(floor, depth)
		}
		b.WallSelf[node] += e.Wall - wall
		wall, cpu, node = e.Wall, e.CPU, nodes[taken]
	}
	l.weight += cpu - latest.CPU
	l.depth = depth
	sample.Floor = floor
	*latest = Point{Wall: wall, CPU: cpu, Node: node, Floor: floor, Core: l.core}
	return taken
}

// coarsen doubles the slots, and merges what is there anew.
func (b *timelineBuilder) coarsen() {
	if b.merging {
		b.slotBits++
	}
	b.merging = true
	b.points = 0
	for i := range b.lanes {
		l := &b.lanes[i]
		fine := l.points
		l.points = fine[:0] // merging never writes ahead of what it has read
		l.slotStart = 0
		l.merged = false
		for _, p := range fine {
			b.place(l, p)
		}
	}
}
