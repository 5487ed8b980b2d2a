package callstack

import (
	"math"
	"slices"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
)

// Step is one run of a block, which lasts until the next step begins.
type Step struct {
	Block BlockID
	Delay uint32 // from the start of its batch
}

// Batch is consecutive steps of one thread.
type Batch struct {
	Start uint64
	Steps []Step
	// SPs has the stack pointer as each step begins. It is nil if the source does not know that.
	SPs []uint64
}

// NoDeadline lets Run go on to the end of a batch.
const NoDeadline = math.MaxUint32

// Run takes a batch's steps on the running thread, and returns how many it took. It stops before a
// step whose Delay reaches the deadline, before a block that is watched or not located, and where
// kernel code switches stacks. The source takes such a step itself, with [Thread.Enter].
func (m *Machine) Run(batch *Batch, deadline uint32) (taken int) {
	t := m.running
	steps := batch.Steps
	from := &m.blocks[t.Pending]
	for ; ; taken++ {
		if t.canRunPlain(batch) {
			taken, from = t.runPlain(batch, from, taken, deadline)
		} else {
			first := taken
			taken, from = skipQuiet(m.blocks, from, steps, taken, deadline)
			if m.hasCode {
				t.executeQuiet(batch.Start, steps[first:taken])
			}
		}
		if taken == len(steps) || steps[taken].Delay >= deadline || int(steps[taken].Block) >= len(m.blocks) {
			break
		}
		to := &m.blocks[steps[taken].Block]
		if to.function == 0 || from.Ending == isa.StackSwitch && from.site.Kernel {
			break
		}
		m.Now = batch.Start + uint64(steps[taken].Delay)
		if batch.SPs != nil {
			m.noteSP(batch.SPs, taken)
		}
		t.follow(from, to.site)
		t = m.running
		from = to
		if m.hasCode && (t.inCode || to.site.code != event.NoCode) {
			t.run(t.codeAt(to.site), t.now())
		}
	}
	if taken > 0 {
		t.Pending = steps[taken-1].Block
		m.Now = batch.Start + uint64(steps[taken-1].Delay)
		if batch.SPs != nil {
			m.SP = batch.SPs[taken-1]
		}
	}
	return taken
}

// noteSP takes the stack pointer of a batch's step.
func (m *Machine) noteSP(sps []uint64, step int) {
	m.LastSP = m.SP
	if step > 0 {
		m.LastSP = sps[step-1]
	}
	m.SP = sps[step]
}

// Approach sets the time and the stack pointer of a batch's first step, for a source that takes that step itself.
func (m *Machine) Approach(batch *Batch) {
	m.Now = batch.Start + uint64(batch.Steps[0].Delay)
	if batch.SPs != nil {
		m.noteSP(batch.SPs, 0)
	}
}

// Skip drops a batch's first steps.
func (b *Batch) Skip(steps int) {
	b.Steps = b.Steps[steps:]
	if b.SPs != nil {
		b.SPs = b.SPs[steps:]
	}
}

// skipQuiet is the hot loop. From index n on it passes over quiet steps, and returns the index
// of the first other step with the block before it.
func skipQuiet(blocks []block, from *block, steps []Step, n int, deadline uint32) (int, *block) {
	for ; uint(n) < uint(len(steps)); n++ {
		step := steps[n]
		if step.Delay >= deadline || int(step.Block) >= len(blocks) || blocks[step.Block].function != from.quietIn {
			break
		}
		from = &blocks[step.Block]
	}
	return n, from
}

// Repeat runs the lap of a loop that has just run some more times, all at once, if none of its
// steps can change the stack or has positions. It reports whether it did. A lap lasts for the period.
func (m *Machine) Repeat(lap []Step, laps, period uint64) bool {
	function := m.blocks[m.running.Pending].quietIn
	mayChangeStack := func(s Step) bool {
		return m.blocks[s.Block].function != function || m.blocks[s.Block].quietIn != function
	}
	hasCode := func(s Step) bool { return m.running.codeAt(m.blocks[s.Block].site) != event.NoCode }
	if slices.ContainsFunc(lap, mayChangeStack) || m.hasCode && slices.ContainsFunc(lap, hasCode) {
		return false
	}
	m.Now += laps * period
	return true
}

// Enter takes one step of the running thread: it follows the pending branch to a located block, which is then pending.
func (t *Thread) Enter(id BlockID) {
	t.Follow(t.m.blocks[id].site)
	t.m.running.Pending = id
	t.m.running.Execute(id, 0)
}

// Follow completes the pending branch at a site.
func (t *Thread) Follow(to *Site) { t.follow(&t.m.blocks[t.Pending], to) }
