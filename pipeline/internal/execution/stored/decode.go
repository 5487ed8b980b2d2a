package stored

import (
	"errors"
	"fmt"
	"math"

	"emutrace/pipeline/internal/execution"
)

// This file reads steps from their differences from what is predicted.

const (
	batchSteps = 1 << 10
	longestLap = 1 << 16
)

// nextMiss is what has been read of the steps that are yet to be decoded.
type nextMiss struct {
	hits        uint64 // that come before it
	differences byte
}

func (m nextMiss) isEnd() bool { return m.differences == endOfSteps || m.differences == endOfOpenSteps }

func (r *reader) readSteps(s *execution.Steps) error {
	c, err := r.cpu(s.CPU)
	if err != nil {
		return err
	}
	columns := r.uvarint()
	room := batchSteps
	if s.Repeats > 0 {
		room = longestLap
	}
	next := nextMiss{r.uvarint(), r.byte()}
	for isEnd := false; !isEnd && r.err == nil; {
		count := r.decode(c, columns, room, &next)
		isEnd = next.hits == 0 && next.isEnd()
		r.steps += uint64(count)
		if r.steps > maxPieceSteps || s.Repeats > 0 && !isEnd {
			r.Refuse(errors.New("it has too many steps"))
		}
		if err := r.flush(s, columns, count, isEnd && next.differences == endOfOpenSteps); err != nil {
			return err
		}
	}
	return r.err
}

// decode is the hot loop. It fills the columns until their room or the steps end, and returns how many it has decoded.
func (r *reader) decode(c *cpu, columns uint64, room int, next *nextMiss) (n int) {
	spMask, timeMask := -(columns & hasSPs / hasSPs), -(columns & hasTimes / hasTimes)
	blocks, at, hits := r.blocks, c.position, next.hits
steps:
	for ; n < room; n++ {
		last := &blocks[at.block]
		block, depth := c.predict(blocks, at.block, at.depth)
		if hits > 0 {
			hits--
		} else {
			switch {
			case next.differences == likeLastMiss && last.deepens == 0:
				block = last.lastMiss
			case next.isEnd() || r.err != nil:
				break steps
			default:
				block, depth = r.readDifferences(c, at, next.differences)
			}
			if data := r.data; len(data) >= 2 && data[0] < firstOfTwoBytes {
				hits, next.differences, r.data = uint64(data[0]), data[1], data[2:]
			} else {
				hits, next.differences = r.uvarint(), r.byte()
			}
		}
		at.block = block
		at.depth = depth
		at.sp += last.spChange & spMask
		at.time += last.duration & timeMask
		r.blockIDs[n] = block
		r.sps[n] = at.sp
		r.times[n] = at.time
	}
	c.position = at
	next.hits = hits
	return n
}

// readDifferences returns the block of a step that was not as predicted, and the depth of calls then.
func (r *reader) readDifferences(c *cpu, at position, differences byte) (uint32, uint8) {
	last := &r.blocks[at.block]
	block := uint64(last.lastMiss)
	if differences&newBlock != 0 {
		block = uint64(at.block) + unzigzag(r.uvarint())
	}
	if differences&newSP != 0 {
		last.spChange = unzigzag(r.uvarint())
	}
	if differences&newDuration != 0 {
		last.duration = r.uvarint()
	}
	if block >= uint64(len(r.blocks)) {
		r.Refuse(fmt.Errorf("block %d runs, but was never defined", block))
		return 0, 0
	}
	if differences&(newBlock|likeLastMiss) == 0 {
		return c.predict(r.blocks, at.block, at.depth)
	}
	return uint32(block), r.miss(c, at.block, uint32(block), at.depth)
}

// flush passes on the steps that were decoded, in several records if their times are too far apart for one.
func (r *reader) flush(s *execution.Steps, columns uint64, count int, isOpen bool) error {
	for first := 0; first < count && r.err == nil; first += len(s.Blocks) {
		*s = execution.Steps{CPU: s.CPU, Repeats: s.Repeats, Period: s.Period}
		end := count
		if columns&hasTimes != 0 {
			s.Start = r.times[first]
			for end = first; end < count && r.times[end]-s.Start <= math.MaxInt32; end++ {
				r.delays[end] = uint32(r.times[end] - s.Start)
				if end > first && r.delays[end] < r.delays[end-1] {
					break
				}
			}
			s.Delays = r.delays[first:end]
		}
		if columns&hasSPs != 0 {
			s.SPs = r.sps[first:end]
		}
		s.Blocks = r.blockIDs[first:end]
		s.IsOpen = isOpen && end == count
		if err := r.sink.Write(s); err != nil {
			return err
		}
	}
	return r.err
}
