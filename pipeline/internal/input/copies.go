package input

import (
	"bytes"
	"io"
	"slices"

	"emutrace/pipeline/internal/execution"
	"emutrace/symbols"
)

// This file names code that runs away from the addresses that it was linked at: a boot loader that has copied itself,
// or an image that the board has put elsewhere. A block is named as a copy only if it has the very bytes of the file.

const pageBytes = 4096

// copies is what is known of such code.
type copies struct {
	stored   []storedCode
	known    []placement
	mapped   symbols.Space
	searches map[uint64]int // that have failed, by megabyte
}

// storedCode is a segment with instructions.
type storedCode struct {
	symbols.Segment
	file    string
	content []byte
}

// placement says at which address a segment begins.
type placement struct {
	*storedCode
	start uint64
}

func (p placement) has(address uint64, code []byte) bool {
	offset := address - p.start
	return offset < uint64(len(p.content)) && bytes.HasPrefix(p.content[offset:], code)
}

// Place precedes the definition of a block, and maps its code if that is a copy of a program's.
func (b *Board) Place(address uint64, code []byte) {
	b.doubtAddressZero(address, code)
	if b.space.Find(address) != nil || len(code) == 0 {
		return
	}
	page := address &^ (pageBytes - 1)
	old := b.copies.mapped.Find(address)
	p, isFound := b.findCopy(address, code)
	switch {
	case isFound && (old == nil || old.Path != p.file || old.FileOffset(address) != p.Offset+address-p.start):
		start, end := max(page, p.start), min(page+pageBytes, p.start+uint64(len(p.content)))
		if b.space.Find(start) != nil || b.space.Find(end-1) != nil {
			start, end = address, address+uint64(len(code))
		}
		m := symbols.Mapping{Start: start, End: end, Offset: p.Offset + start - p.start, Path: p.file}
		b.copies.mapped.Map(m)
		b.Map(FirstSpace, m)
	case !isFound && old != nil:
		b.copies.mapped.Unmap(old.Start, old.End)
		b.Write(&execution.Map{Space: FirstSpace, Start: old.Start, End: old.End, Unmaps: true})
	}
}

// doubtAddressZero unmaps a program that was linked at 0 if the first code to run there is not its own, but the board's.
func (b *Board) doubtAddressZero(address uint64, code []byte) {
	stored, program := b.Programs.At(address, len(code))
	if program == nil || program.hasRun {
		return
	}
	program.hasRun = true
	isAtZero := func(s symbols.Segment) bool { return s.Executable && s.Address+program.Shift == 0 }
	if b.Processor == CortexM || bytes.HasPrefix(code, stored) || !slices.ContainsFunc(program.Image.Segments, isAtZero) {
		return
	}
	program.isElsewhere = true
	for _, s := range program.Image.Segments {
		b.space.Unmap(s.Address, s.Address+s.Size)
		b.Write(&execution.Map{Space: FirstSpace, Start: s.Address, End: s.Address + s.Size, Unmaps: true})
	}
}

func (b *Board) findCopy(address uint64, code []byte) (p placement, isFound bool) {
	const mostSearches, megabyte = 64, 1 << 20
	c := &b.copies
	for _, p := range slices.Backward(c.known) {
		if p.has(address, code) {
			return p, true
		}
	}
	if c.searches == nil {
		c.searches = map[uint64]int{}
		c.stored = b.Programs.readCode()
	}
	if c.searches[address/megabyte] == mostSearches {
		return p, false
	}
	p, isFound = c.search(address, code)
	if isFound {
		c.known = append(c.known, p)
	} else {
		c.searches[address/megabyte]++
	}
	return p, isFound
}

// search looks for the one place that some code can be a copy of. The rounder the distance, the less code it takes.
func (c *copies) search(address uint64, code []byte) (p placement, isFound bool) {
	const mostMatches = 256
	var all []placement
	for i := range c.stored {
		s := &c.stored[i]
		for at := 0; len(all) < mostMatches; at++ {
			further := bytes.Index(s.content[at:], code)
			if further < 0 {
				break
			}
			at += further
			all = append(all, placement{s, address - uint64(at)})
		}
	}
	isMovedBy := func(p placement, unit uint64) bool { return (p.start-p.Address)%unit == 0 }
	veryRound := slices.DeleteFunc(slices.Clone(all), func(p placement) bool { return !isMovedBy(p, 1<<20) })
	switch {
	case len(all) == 1 && (len(code) >= 24 || len(code) >= 4 && isMovedBy(all[0], pageBytes)):
		return all[0], true
	case len(veryRound) == 1 && len(code) >= 4:
		return veryRound[0], true
	}
	return p, false
}

func (p *Programs) readCode() (all []storedCode) {
	const largest = 32 << 20
	for _, program := range p.All {
		for _, s := range program.Image.Segments {
			if s.Executable && s.Size <= largest {
				content, _ := io.ReadAll(io.NewSectionReader(program.Content, int64(s.Offset), int64(s.Size))) // a part will do
				all = append(all, storedCode{s, program.File, content})
			}
		}
	}
	return all
}
