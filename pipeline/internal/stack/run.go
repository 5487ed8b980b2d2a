package stack

import (
	"errors"
	"fmt"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// This file is the one loop, and the reference path: a step by all the rules.

func (e *Engine) run(s *execution.Steps) {
	c := e.cpuOf(s.CPU)
	if c == nil || len(s.Blocks) == 0 {
		return
	}
	e.complete(c)
	e.takeTurn(c)
	e.isTimed = s.Delays != nil
	if err := e.checkTimes(s); err != nil {
		e.fail(diag.Damaged(err))
		return
	}
	e.runLap(s, s.Start)
	for lap := uint64(1); lap <= s.Repeats && e.err() == nil; lap++ {
		if e.isQuietLap(s) {
			e.now += (s.Repeats - lap + 1) * s.Period
			return
		}
		e.runLap(s, s.Start+lap*s.Period)
		e.fail(e.ctx.Err())
	}
}

func (e *Engine) checkTimes(s *execution.Steps) error {
	switch {
	case !e.isTimed && s.Repeats == 0:
		return nil
	case !e.isTimed || s.IsOpen:
		return errors.New("steps with times cannot be open, and only those can repeat")
	case s.Start > execution.MaxTime || s.Start+uint64(s.Delays[0]) < e.now:
		return fmt.Errorf("the time goes from %d to %d", e.now, s.Start+uint64(s.Delays[0]))
	case s.Repeats == 0:
		return nil
	}
	length := uint64(s.Delays[len(s.Delays)-1] - s.Delays[0])
	if s.Period <= length || s.Repeats > execution.MaxTime/s.Period {
		return fmt.Errorf("steps that take %d cannot repeat %d times with a period of %d", length, s.Repeats, s.Period)
	}
	return nil
}

// runLap takes each step once, on the fast path where it can.
func (e *Engine) runLap(s *execution.Steps, start uint64) {
	closed := len(s.Blocks)
	if s.IsOpen {
		closed--
	}
	for n := 0; n < len(s.Blocks) && e.err() == nil; n++ {
		if n < closed && e.mayRunFast() {
			n = e.runFast(s, start, n, closed)
		}
		if n == len(s.Blocks) {
			return
		}
		id := s.Blocks[n]
		if int(id) >= len(e.blocks) || e.blocks[id] == noBlock {
			e.refuse("block %d runs, but was never defined", id)
			return
		}
		if e.isTimed {
			e.now = start + uint64(s.Delays[n])
		}
		e.lastSP = e.sp
		if s.SPs != nil {
			e.sp = s.SPs[n]
		}
		e.takeStep(e.blocks[id], n == closed)
	}
}

// takeStep follows the pending branch to a block, which is then pending. If the step is open, the block's
// instructions wait, as only the CPU's next record shows how far they got. Its branch cannot, as other CPUs
// may depend on that.
func (e *Engine) takeStep(to *Block, isOpen bool) {
	c, before := e.cpu, e.running
	from := before.pending
	if from.waits && e.isTimed {
		e.pause(e.now - c.waitsSince)
	}
	if c.isJustForked {
		e.beginChild()
	}
	c.spReplaced = c.spReplaced || before.returnsOnOtherStack()
	verdict := e.transfer(to, false)
	c.isTrap = false
	c.resume = isa.NoAddress
	if verdict.Entry == Ignored {
		return
	}
	if e.traits.Evidence == ByReplacement {
		e.followTasks(before, from, to, verdict)
	}
	t := e.running
	if verdict.Entry != Passing {
		t.pending = to
	}
	c.isResumed = false
	c.spReplaced = c.spReplaced || to.Stack.Replaces && e.sp != 0
	if e.sp != 0 {
		e.measure(from, to, t != before || verdict != Verdict{} || from.Stack.Replaces)
	}
	if to.readsProcessStack || c.processStack.IsHeld() {
		e.measureSavedRegisters(to)
	}
	if isOpen {
		c.entered = to
		e.uncounted += uint64(to.Instructions)
	} else {
		e.count(to, to.Instructions)
	}
}

// followTasks learns of firmware's tasks and its scheduler from a step that has been taken.
func (e *Engine) followTasks(before *thread, from, to *Block, verdict Verdict) {
	c := e.cpu
	if e.running != before && verdict.Stack != ResetStack {
		e.noteScheduler(from)
		c.looping = nil
		// Only an exception changes whether Cortex-M takes the FPU to be in use.
		e.running.usesFPU = e.running.usesFPU || before.usesFPU && verdict == Verdict{}
		if !c.isScheduling {
			e.adoptTask(verdict.Entry == FromException)
		}
	}
	if from.isWatched || to.isWatched {
		e.followWait(from, to)
	}
	c.isScheduling = false
	c.waitsSince = e.now
	t := e.running
	t.usesFPU = t.usesFPU || to.usesFPU && t.firstHandler == 0
	if t.openingSteps > 0 {
		t.noteOpening(from, to)
	}
}

// transfer changes the stacks as a step to a block does, and returns the last verdict on it.
func (e *Engine) transfer(to *Block, isForetold bool) (verdict Verdict) {
	from := e.running.pending
	if !e.needsVerdict(from, to) {
		e.follow(from, to)
		return verdict
	}
	// No guest's rule asks more often, but one that a damaged stream has misled must not hold the loop.
	const mostQuestions = event.MaxDepth
	for questions := range mostQuestions {
		verdict = e.guest.Judge(e.question(to, questions > 0, isForetold))
		e.obey(verdict, to)
		if verdict.Entry != AskAgain {
			break
		}
	}
	if from.Ending == isa.ExceptionReturn && !to.Kernel && !e.traits.SwitchesAtOnce {
		e.running.hasExecuted = false
	}
	return verdict
}

func (e *Engine) needsVerdict(from, to *Block) bool {
	if from.isWatched || to.isWatched || e.traits.JudgesAll || e.cpu.isAlert() {
		return true
	}
	if !e.traits.JudgesStrays || to.Address == from.Target || to.Address == from.Next {
		return false
	}
	frames := e.running.stack
	return from.Ending != isa.Return || len(frames) == 0 || to.Address != frames.Top().ReturnTo
}

func (e *Engine) question(to *Block, isAgain, isForetold bool) *Step {
	c, t := e.cpu, e.running
	e.step = Step{
		CPU: c.number, Thread: t.id, From: t.pending, To: to, Frames: t.stack, SP: e.sp, LastSP: e.lastSP,
		IsTrap: c.isTrap && !isForetold, Resume: c.resume, IsResumed: c.isResumed,
		IsHandler: to.isWatched && c.space.image.handlers[to.Address],
		IsAgain:   isAgain, IsForetold: isForetold, SPReplaced: c.spReplaced, IsSwitching: c.isSwitching(),
		HasExecuted: t.hasExecuted, IsOwnStack: t == c.own, FollowsLabels: t.evidence() == ByWord,
		GuessesTasks: e.guessesTasks, e: e,
	}
	return &e.step
}

// count puts a block's first instructions on the clock, but for those that are on it already.
func (e *Engine) count(b *Block, instructions int) {
	skipped := min(e.cpu.alreadyCounted, instructions)
	e.cpu.alreadyCounted -= skipped
	e.running.execute(b, skipped, instructions)
	if !e.isTimed {
		e.now += uint64(instructions - skipped)
	}
	if b.waits && !e.isTimed {
		e.pause(uint64(instructions - skipped))
	}
}

// complete counts the block of an open step, if one waits.
func (e *Engine) complete(c *cpu) {
	if b := e.closeStep(c); b != nil {
		e.takeTurn(c)
		e.count(b, b.Instructions)
	}
}

// closeStep returns the block of a CPU's open step, which the caller must count, or nil.
func (e *Engine) closeStep(c *cpu) *Block {
	b := c.entered
	if b != nil {
		e.uncounted -= uint64(b.Instructions)
	}
	c.entered = nil
	return b
}

func (e *Engine) cut(r *execution.Cut) {
	c := e.cpuOf(r.CPU)
	if c == nil {
		return
	}
	t, entered := c.thread, e.closeStep(c)
	switch {
	case r.NothingRan && entered != nil:
		t.pending = entered.part(0, 0)
	case r.NothingRan:
	case entered != nil:
		t.pending = entered.cutAt(r.At)
		e.takeTurn(c)
		e.count(entered, t.pending.Instructions)
	case t.pending != noBlock && !t.pending.IsCut:
		t.pending = t.pending.cutAt(isa.NoAddress)
	}
}

// noteRetry keeps the instructions of a cut block from being counted again as they run again.
func (e *Engine) noteRetry(from, to *Block) {
	if from.IsCut && from.Holds(to.Address) && !e.isTimed {
		e.cpu.alreadyCounted += from.instructionsFrom(to.Address)
	}
}
