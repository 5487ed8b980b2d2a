package profile

import "emutrace/pipeline/internal/event"

// Scale gives a profile's times in another unit. What rounding takes from one path is carried to the next, so
// that many short paths do not vanish, and every total is right to within one of the new unit.
func (p *Profile) Scale(scale event.Scale) {
	if scale.Unit == p.Unit {
		return
	}
	totals := make([]uint64, len(p.Nodes))
	all := carry{rate: scale.Rate}
	for path := range p.Paths(Root) {
		id := path[len(path)-1]
		n := &p.Nodes[id]
		totals[id] = n.Total
		self := all.take(n.Self)
		share(p.runs.of(id), n.Self, self)
		n.Self = self
		n.Total = 0
	}
	p.sumTotals()
	for id, n := range p.Nodes {
		share(p.sites.of(NodeID(id)), totals[id], n.Total)
	}
	p.Length = scale.Round(p.Length)
	p.Unit = scale.Unit
}

// share scales the parts of a time as that has been scaled.
func share(parts []sum, before, after uint64) {
	if before == 0 {
		return
	}
	all := carry{rate: event.Rate{Cycles: before, Per: after}}
	for i := range parts {
		parts[i].time = all.take(parts[i].time)
	}
}

// carry scales one time after another, so that their sum is always rounded only once.
type carry struct {
	rate         event.Rate
	taken, given uint64
}

func (c *carry) take(time uint64) uint64 {
	c.taken += time
	scaled := c.rate.Round(c.taken) - c.given
	c.given += scaled
	return scaled
}
