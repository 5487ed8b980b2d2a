package stored

import (
	"encoding/binary"
	"fmt"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
)

// This file writes steps as their differences from what is predicted.

func (w *Writer) writeSteps(s *execution.Steps) error {
	c, err := w.cpu(s.CPU)
	if err != nil || len(s.Blocks) == 0 {
		return err
	}
	heading := stepsHeading{cpu: s.CPU}
	if s.SPs != nil {
		heading.columns |= hasSPs
	}
	if s.Delays != nil {
		heading.columns |= hasTimes
	}
	if heading != w.unfinished || s.Repeats > 0 {
		w.writeRecord(s)
		w.data = append(w.data, heading.columns)
		w.unfinished = heading
	}
	w.isOpen = s.IsOpen
	w.steps += len(s.Blocks)
	err = w.encode(c, s)
	if s.Repeats > 0 {
		w.finishSteps()
	}
	return err
}

func (w *Writer) encode(c *cpu, s *execution.Steps) error {
	hasOnlySPs := s.SPs != nil && s.Delays == nil
	for n := 0; n < len(s.Blocks); n++ {
		if hasOnlySPs {
			n += w.encodeFast(c, s.Blocks[n:], s.SPs[n:])
		}
		if n == len(s.Blocks) {
			break
		}
		if int(s.Blocks[n]) >= len(w.blocks) {
			return diag.Damaged(fmt.Errorf("block %d runs, but was never defined", s.Blocks[n]))
		}
		w.encodeStep(c, s, n)
	}
	return nil
}

// encodeFast is the hot loop of a recording. It takes the first steps that are as predicted or leave a branch by its
// other way, as encodeStep would, and returns how many. It calls nothing, so its values stay in registers.
func (w *Writer) encodeFast(c *cpu, ids []uint32, sps []uint64) (n int) {
	blocks, from, depth, sp, hits := w.blocks, c.block, c.depth, c.sp, w.hits
	sps = sps[:len(ids)]
	for ; n < len(ids); n++ {
		last := &blocks[from]
		if sps[n]-sp != last.spChange {
			break
		}
		predicted, nextDepth := c.predict(blocks, from, depth)
		if ids[n] == predicted {
			hits++
		} else {
			end := len(w.data)
			isOtherWay := ids[n] == last.lastMiss && last.deepens == 0
			if !isOtherWay || hits >= firstOfTwoBytes || end+2 > cap(w.data) {
				break
			}
			w.data = w.data[:end+2]
			w.data[end] = byte(hits)
			w.data[end+1] = likeLastMiss
			hits = 0
		}
		from = ids[n]
		depth = nextDepth
		sp = sps[n]
	}
	c.block = from
	c.depth = depth
	c.sp = sp
	w.hits = hits
	return n
}

// encodeStep takes any step.
func (w *Writer) encodeStep(c *cpu, s *execution.Steps, n int) {
	from, block := c.block, s.Blocks[n]
	last := &w.blocks[from]
	var differences byte
	if s.SPs != nil {
		if change := s.SPs[n] - c.sp; change != last.spChange {
			last.spChange = change
			differences = newSP
		}
		c.sp = s.SPs[n]
	}
	if s.Delays != nil {
		time := s.Start + uint64(s.Delays[n])
		if time-c.time != last.duration {
			last.duration = time - c.time
			differences |= newDuration
		}
		c.time = time
	}
	predicted, depth := c.predict(w.blocks, from, c.depth)
	if block != predicted {
		differences |= kindOfMiss(last, block)
		depth = w.miss(c, from, block, c.depth)
	}
	c.block = block
	c.depth = depth
	if differences == 0 {
		w.hits++
		return
	}
	w.data = append(binary.AppendUvarint(w.data, w.hits), differences)
	w.writeDifferences(differences, from, block)
	w.hits = 0
}

func kindOfMiss(last *history, block uint32) byte {
	if block == last.lastMiss {
		return likeLastMiss
	}
	return newBlock
}

func (w *Writer) writeDifferences(differences byte, from, to uint32) {
	if differences&newBlock != 0 {
		w.data = binary.AppendVarint(w.data, int64(to)-int64(from))
	}
	if differences&newSP != 0 {
		w.data = binary.AppendVarint(w.data, int64(w.blocks[from].spChange))
	}
	if differences&newDuration != 0 {
		w.data = binary.AppendUvarint(w.data, w.blocks[from].duration)
	}
}

func (w *Writer) finishSteps() {
	if w.unfinished.cpu == 0 {
		return
	}
	var end byte = endOfSteps
	if w.isOpen {
		end = endOfOpenSteps
	}
	w.data = append(binary.AppendUvarint(w.data, w.hits), end)
	w.hits = 0
	w.unfinished = stepsHeading{}
}
