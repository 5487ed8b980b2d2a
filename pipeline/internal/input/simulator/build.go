package simulator

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/words"
)

// This file tells whether a program is the build that a trace with only addresses ran.

// paths counts the instructions of one program that can lead to at most two places, by whether the trace went there.
// An interrupt comes between, but returns. So a dead end is rare: a task's last instruction, or a trap that is left
// by a jump.
type paths struct {
	calls, deadCalls int
	all, dead        int
}

func (p *paths) add(i *instruction, isDeadEnd bool) {
	p.all++
	if i.Ending == isa.Call {
		p.calls++
	}
	if isDeadEnd {
		p.dead++
	}
	if isDeadEnd && i.Ending == isa.Call {
		p.deadCalls++
	}
}

func (p *paths) isAnotherBuild() bool {
	const callsPerDeadEnd, instructionsPerDeadEnd, usualDeadEnds = 8, 50, 4
	return p.deadCalls*callsPerDeadEnd > p.calls || p.dead > usualDeadEnds+p.all/instructionsPerDeadEnd
}

// misfits returns the programs that are not what ran. last holds the instructions at which the trace ends.
func (c *code) misfits(last []*instruction) []input.Misfit {
	byProgram := map[string]*paths{}
	for _, i := range c.byAddress {
		isPredictable := i.Target != isa.NoAddress || i.Ending == isa.FallThrough && !i.Traps
		if i.readFrom == "" || !isPredictable || slices.Contains(last, i) {
			continue
		}
		if byProgram[i.readFrom] == nil {
			byProgram[i.readFrom] = new(paths)
		}
		byProgram[i.readFrom].add(i, c.isDeadEnd(i))
	}
	misfits := c.board.Programs.Misfits()
	for _, program := range slices.Sorted(maps.Keys(byProgram)) {
		if p := byProgram[program]; p.isAnotherBuild() {
			evidence := fmt.Sprintf("the trace does not fit %s: it never goes on as that does after %s, %s of %s among them",
				path.Base(program), words.Count(p.dead, "instruction"), words.Number(p.deadCalls), words.Count(p.calls, "call"))
			misfits = append(misfits, input.Misfit{Evidence: evidence, IsGross: true})
		}
	}
	return misfits
}

func (c *code) isDeadEnd(i *instruction) bool {
	mayFallThrough := i.Ending == isa.FallThrough || i.Conditional
	return c.byAddress[i.Target] == nil && (!mayFallThrough || c.byAddress[i.End()] == nil)
}
