package stored

import (
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// predictor guesses each step from those before it. The writer and the reader keep equal ones, so any change here
// is a new version of the format.
type predictor struct {
	blocks []history // by id
	places []place
	cpus   map[uint32]*cpu
}

// history is what has followed a block so far. It is small, as every step reads one.
type history struct {
	successor uint32 // the first that it had
	afterCall uint32 // of a call, the successor of the return from it
	lastMiss  uint32
	deepens   int8 // 1 for a call, and -1 for a return
	// spChange and duration are the latest.
	spChange, duration uint64
}

// place is where a block begins, and where its call returns to.
type place struct{ address, link uint64 }

// position is a CPU's last step.
type position struct {
	block    uint32
	depth    uint8
	sp, time uint64
}

// cpu has a position, and the blocks of its latest open calls.
type cpu struct {
	position
	calls [256]uint32
}

func newPredictor() predictor {
	return predictor{blocks: make([]history, 1), places: make([]place, 1), cpus: map[uint32]*cpu{}}
}

var deepens = map[isa.Ending]int8{isa.Call: 1, isa.Return: -1}

func (p *predictor) define(b *execution.Block) error {
	if b.ID == 0 || b.ID > execution.MaxBlocks {
		return execution.ErrTooManyBlocks
	}
	*event.At(&p.blocks, b.ID) = history{deepens: deepens[b.Ending]}
	*event.At(&p.places, b.ID) = place{b.Address, b.Link()}
	return nil
}

func (p *predictor) cpu(number uint32) (*cpu, error) {
	if number > execution.MaxCPUs {
		return nil, diag.OverLimit("too many CPUs", execution.MaxCPUs, "", "trace a shorter run")
	}
	if p.cpus[number] == nil {
		p.cpus[number] = new(cpu)
	}
	return p.cpus[number], nil
}

// predict returns the block that is likeliest to follow one, and the depth of calls then.
func (c *cpu) predict(blocks []history, from uint32, depth uint8) (uint32, uint8) {
	last := &blocks[from]
	switch {
	case last.deepens == 0:
		return last.successor, depth
	case last.deepens < 0:
		return blocks[c.calls[depth]].afterCall, depth - 1
	}
	c.calls[depth+1] = from
	return last.successor, depth + 1
}

// miss follows a step to another block than was predicted, and returns the depth of calls then.
func (p *predictor) miss(c *cpu, from, to uint32, depth uint8) uint8 {
	last := &p.blocks[from]
	last.lastMiss = to
	if last.successor == 0 {
		last.successor = to
	}
	if last.deepens == 0 {
		return depth
	}
	return p.missCallOrReturn(c, from, to, depth)
}

func (p *predictor) missCallOrReturn(c *cpu, from, to uint32, depth uint8) uint8 {
	// A long jump, or a return past a function that has called to learn its own address, leaves several calls.
	const mostCallsLeft = 8
	address := p.places[to].address
	isCall := p.blocks[from].deepens > 0
	if isCall && address != p.places[from].link {
		return depth + 1
	}
	for left := uint8(0); !isCall && left < mostCallsLeft; left++ {
		if caller := c.calls[depth-left]; p.places[caller].link == address {
			p.blocks[caller].afterCall = to
			return depth - left - 1
		}
	}
	return depth
}
