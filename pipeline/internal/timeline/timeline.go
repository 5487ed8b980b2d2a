// Package timeline keeps the order of a stream's calls in bounded memory, beside their sums on both clocks.
// A short stream is kept whole. In a long one, time is cut into slots, and the calls of a slot that has
// many are merged: one stack, sampled by its share of the time, stands for them all.
package timeline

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
	Flags     Flags
}

// Flags are a point's traits.
type Flags uint8

// The flags.
const (
	Merged      Flags = 1 << iota // its node is a sample
	Interrupted                   // an interrupt runs, in some of its time
)

// pointsInSlot is the most that a slot has before they are merged.
const pointsInSlot = 6

// Builder is the sink that makes a timeline and its profile.
type Builder struct {
	*profile.Builder
	// WallSelf is each node's own time on the wall clock.
	WallSelf []uint64

	budget     int
	points     int
	slotBits   uint // a slot is 2 to this power long, once any are merged
	merging    bool
	lanes      []lane
	interrupts []mark // by method
	random     *rand.Rand
}

type mark struct{ known, isSet bool }

// lane is one thread's points.
type lane struct {
	points []Point
	depth  uint32
	// interruptAt is the depth of its outermost interrupt, or 0.
	interruptAt uint32

	slot      uint64
	slotStart int // the index of the slot's first point
	merged    bool
	// The slot's sample is replaced when the time that it stands for passes a threshold.
	weight, threshold uint64
}

// NewBuilder returns a Builder that keeps about as many points as a budget, or none of a sampled stream.
func NewBuilder(table *event.Table, budget int) *Builder {
	// The seed is fixed, as an output depends only on its input.
	return &Builder{Builder: profile.NewBuilder(table), budget: budget, random: rand.New(rand.NewPCG(1, 1))}
}

// Points returns a thread's, in order.
func (b *Builder) Points(thread event.ThreadID) []Point { return event.At(&b.lanes, thread).points }

// SlotLength returns the longest time for which calls are merged, or 0 if none are.
func (b *Builder) SlotLength() uint64 {
	if !b.merging {
		return 0
	}
	return 1 << b.slotBits
}

func (b *Builder) Write(batch []event.Event) error {
	if b.Table.Unit == event.Samples {
		return b.Builder.Write(batch)
	}
	nodes := b.Follow(batch)
	b.WallSelf = append(b.WallSelf, make([]uint64, len(b.Nodes)-len(b.WallSelf))...)
	for i := 0; i < len(batch); i++ {
		l := event.At(&b.lanes, batch[i].Thread)
		if l.merged {
			if taken := b.foldPlain(l, batch[i:], nodes[i:]); taken > 0 {
				i += taken - 1
				continue
			}
		}
		if e := &batch[i]; e.Action != event.Run {
			b.place(l, b.follow(l, e, nodes[i]))
		}
	}
	for b.points > b.budget && b.slotBits < 63 {
		b.coarsen()
	}
	return nil
}

// follow returns the point that an event leads to.
func (b *Builder) follow(l *lane, e *event.Event, node profile.NodeID) Point {
	if l.depth > 0 {
		latest := &l.points[len(l.points)-1]
		b.WallSelf[latest.Node] += e.Wall - latest.Wall
	}
	p := Point{Wall: e.Wall, CPU: e.CPU, Node: node, Floor: l.depth}
	if e.Action == event.Enter {
		l.depth++
		if l.interruptAt == 0 && b.isInterrupt(e.Method) {
			l.interruptAt = l.depth
		}
	} else {
		l.depth--
		p.Floor = l.depth
		if l.depth < l.interruptAt {
			l.interruptAt = 0
		}
	}
	if l.interruptAt != 0 {
		p.Flags = Interrupted
	}
	return p
}

func (b *Builder) isInterrupt(method event.MethodID) bool {
	m := event.At(&b.interrupts, method)
	if !m.known {
		*m = mark{known: true, isSet: b.Table.Method(method).Interrupt}
	}
	return m.isSet
}

func (b *Builder) place(l *lane, p Point) {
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
func (b *Builder) merge(l *lane) {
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
func (b *Builder) fold(l *lane, p Point) {
	sample, latest := &l.points[l.slotStart], &l.points[l.slotStart+1]
	l.weight += p.CPU - latest.CPU
	if l.weight > l.threshold {
		const largest = 1 << 62
		sample.Node = latest.Node
		l.threshold = uint64(min(float64(l.weight)/(1-b.random.Float64()), largest))
	}
	sample.Flags |= latest.Flags
	sample.Floor = min(sample.Floor, p.Floor)
	*latest = p
	latest.Floor = sample.Floor
}

// foldPlain is follow and fold in one, for the first events as long as they are of one thread, stay in its merged
// slot and inside a call, leave the sample as it is, and have nothing to do with interrupts. It returns how many.
func (b *Builder) foldPlain(l *lane, events []event.Event, nodes []profile.NodeID) (taken int) {
	sample, latest := &l.points[l.slotStart], &l.points[l.slotStart+1]
	if l.interruptAt != 0 {
		return 0
	}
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
			if int(e.Method) >= len(b.interrupts) || b.interrupts[e.Method] != (mark{known: true}) {
				break
			}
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
	*latest = Point{Wall: wall, CPU: cpu, Node: node, Floor: floor}
	return taken
}

// coarsen doubles the slots, and merges what is there anew.
func (b *Builder) coarsen() {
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
