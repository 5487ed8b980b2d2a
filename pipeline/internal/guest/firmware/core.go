package firmware

import (
	"fmt"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
)

// Core is one processor of a board.
type Core struct {
	*Board
	current *callstack.Thread
	sp      uint64 // of its last block

	inHandler bool
	handlerSP uint64 // as the last outermost handler began
	announced bool   // the source has said that the next block begins a handler
	// unsettled means that the stack pointer was replaced since the last call, return or indirect jump.
	unsettled bool
	// counted is how many of the coming instructions are on the clock already, as part of a block that was cut.
	counted uint32

	onOwnStack bool
	floor      uint64 // a stack pointer below this is the lowest so far
	pageTables int    // how often one was set
	taskRecord []byte // of the task that FreeRTOS has chosen
}

// NewCore returns a core that has run nothing yet.
func (b *Board) NewCore() *Core {
	name := b.title
	if len(b.cores) > 0 {
		name = fmt.Sprintf("%s, core %d", name, len(b.cores))
	}
	c := &Core{Board: b, current: b.tasks.NewThread(name)}
	b.cores = append(b.cores, c)
	return c
}

// Cut says that the last block stopped before its last instruction.
func (c *Core) Cut() {
	if pending := c.current.Pending; pending != callstack.NoBlock && !c.blocks[pending].isCut {
		c.current.Pending = c.cutTwin(pending)
	}
}

// Announce says that the next block is the first of a handler.
func (c *Core) Announce() { c.announced = true }

// Run takes a batch of steps that lasts for a time, and moves the clock to its end. Instructions that
// were counted with a cut block are not counted again, so that may be earlier.
func (c *Core) Run(batch callstack.Batch, duration uint32) {
	if c.Running() != c.current {
		c.Switch(c.current)
	}
	c.SP = c.sp
	for len(batch.Steps) > 0 && c.Err() == nil {
		if ordinary := c.ordinarySteps(&batch); ordinary > 0 {
			run := batch
			run.Steps = run.Steps[:ordinary]
			c.Machine.Run(&run, callstack.NoDeadline)
			batch.Skip(ordinary)
			continue
		}
		c.Approach(&batch)
		id := batch.Steps[0].Block
		c.step(id)
		refund := min(c.counted, uint32(c.blocks[id].Instructions))
		c.Running().Execute(id, refund)
		c.counted -= refund
		batch.Start -= uint64(refund)
		batch.Skip(1)
	}
	c.Now = batch.Start + uint64(duration)
	c.current = c.Running()
	c.sp = c.SP
}

// ordinarySteps is the hot loop. It counts the first steps of a batch that the machine can follow alone.
func (c *Core) ordinarySteps(batch *callstack.Batch) int {
	isSeekingStack := c.SP != 0 && !c.onOwnStack && !c.inHandler
	if c.announced || c.unsettled || c.counted > 0 || isSeekingStack {
		return 0
	}
	// On Cortex-M, any return in a handler may be its end. Among guessed tasks, any may show a guess to be wrong.
	returnsAreOrdinary := (!c.inHandler || !c.Processor.StacksRegisters) && !c.guessesTasks
	blocks := c.blocks
	from := &blocks[c.Running().Pending]
	for n, step := range batch.Steps {
		to := &blocks[step.Block]
		isExpected := to.address == from.target || to.address == from.next ||
			from.returns && to.isReturnSite && returnsAreOrdinary
		if !isExpected || to.needsLook || batch.SPs != nil && batch.SPs[n]+uint64(to.stack.Lowest) < c.floor {
			return n
		}
		from = to
	}
	return len(batch.Steps)
}

// step takes one step by all the rules.
func (c *Core) step(id callstack.BlockID) {
	t := c.Running()
	from, to := &c.blocks[t.Pending], &c.blocks[id]
	mayChangeStacks := true
	switch {
	case t.Depth() == 0:
		t.Arrive(to.site)
	case c.leavesHandler(t, from, to):
		c.returnFromInterrupt(t, to)
	case c.announced || c.isEntry(t, from, to):
		c.vectors.add(to)
		c.completeBranch(t, from)
		to = &c.blocks[id]
		c.enterHandler(t, to)
	default:
		mayChangeStacks = from.stack.Replaces
		c.follow(t, from, to)
	}
	c.announced = false
	c.unsettled = c.unsettled || to.stack.Replaces && c.SP != 0
	c.Running().Pending = id
	if c.Running() != t {
		mayChangeStacks = true
		c.nameTask()
	}
	if mayChangeStacks {
		c.inHandler = c.Running().InnermostBarrier() >= 0
	}
	c.measureStack(from, to, mayChangeStacks)
	if to.setsPageTable {
		c.notePageTable()
	}
}

// follow applies the branch of a block that has led where it can.
func (c *Core) follow(t *callstack.Thread, from, to *block) {
	if from.isCut {
		c.counted += from.instructionsFrom(to.address)
	}
	if from.returns && to.address == t.Top().ReturnTo {
		to.isReturnSite = true
	}
	isTaken := to.address != from.next
	// A handler may jump on after it has moved to a stack of its own.
	mayLeap := from.returns || from.Ending == isa.StackSwitch || from.Ending == isa.Jump && !c.inHandler
	leaps := isTaken && mayLeap && c.unsettled
	if isTaken && (mayLeap || from.Ending == isa.Call) {
		c.unsettled = false
	}
	switch {
	case leaps && from.Ending == isa.Jump && to.site.Entry && to.site.File != from.site.File && !t.IsFiber():
		t.PopTo(0, byNewProgram)
		t.Arrive(to.site)
	case leaps:
		c.leap(t, to)
	case isTaken && from.returns && c.SP == 0 && to.address != t.Top().ReturnTo:
		c.returnByGuess(t, to)
	default:
		t.Follow(to.site)
	}
}
