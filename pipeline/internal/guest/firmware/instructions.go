package firmware

import (
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/isa"
)

// This file is for sources that see each instruction, and whose cores have clocks of their own.

// ProcessorFor returns the processor that has an instruction set.
func ProcessorFor(set isa.Set) Processor {
	all := []Processor{ARM, CortexM, AArch64, RISCV32, RISCV64}
	return all[max(slices.IndexFunc(all, func(p Processor) bool { return p.Set == set }), 0)]
}

// DefineInstruction defines a block of one instruction. Those that led straight up to it help to tell how it ends.
func (b *Board) DefineInstruction(set isa.Set, address uint64, before, own []byte) (callstack.BlockID, isa.Code) {
	id := b.Define(set, address, own)
	if len(own) == 0 {
		// Its encoding is not to be had, so it may lead anywhere.
		facts := *b.blocks[id].blockFacts
		facts.Ending = isa.Jump
		return b.add(&facts, isa.StackEffect{}), facts.Code
	}
	if len(before) == 0 {
		return id, b.blocks[id].Code
	}
	both := slices.Concat(before, own)
	whole := b.decoder.Decode(set, address-uint64(len(before)), both)
	facts := *b.blocks[id].blockFacts
	stack := b.blocks[id].stack
	isUnderCondition := isa.StackEffectOf(set, before).Known && !isa.StackEffectOf(set, both).Known && stack.Known
	endsAlike := whole.Ending == facts.Ending && whole.Target == facts.Target && whole.Conditional == facts.Conditional
	if endsAlike && !isUnderCondition {
		return id, facts.Code
	}
	facts.Ending = whole.Ending
	facts.Target = whole.Target
	facts.Conditional = whole.Conditional
	stack.Known = stack.Known && !isUnderCondition
	return b.add(&facts, stack), facts.Code
}

// IsVector reports whether a handler is known to begin at an address.
func (b *Board) IsVector(address uint64) bool { return b.vectors.has(address) }

// TakeTurn lets a core go on from a time on its own clock.
func (c *Core) TakeTurn(time uint64) {
	c.Idle(time)
	c.Switch(c.current)
}

// WillBeInHandler reports whether a block, if it came next, would run in a handler. It goes by addresses alone,
// for a source that needs the answer to know which stack pointer is in use.
func (c *Core) WillBeInHandler(id callstack.BlockID) bool {
	t := c.current
	if t.Depth() == 0 {
		return false
	}
	c.SP = 0
	from, to := &c.blocks[t.Pending], &c.blocks[id]
	if !c.leavesHandler(t, from, to) {
		return c.inHandler || c.announced || c.isEntry(t, from, to)
	}
	isBarrier := func(f callstack.Frame) bool { return f.Role == callstack.Barrier }
	isNested := slices.IndexFunc(t.Frames(), isBarrier) != t.InnermostBarrier()
	return isNested || c.announced || c.vectors.has(to.address)
}

// completeBranch follows the pending branch before a handler begins, so that the handler's caller is the function
// that holds the saved pc. A place where no instruction has run yet is then pending.
func (c *Core) completeBranch(t *callstack.Thread, from *block) {
	if c.Foretell == nil || from.Ending == isa.FallThrough || from.Ending == isa.ExceptionReturn {
		return
	}
	if from.returns && c.guessesTasks {
		return
	}
	address, known := from.target, from.target != isa.NoAddress && !from.Conditional
	if from.returns && !from.Conditional && !c.unsettled && t.Top().ReturnTo != isa.NoAddress {
		address, known = t.Top().ReturnTo, true
	}
	if !known {
		address, known = c.foretellBranch(from)
	}
	if !known || from.returns && address != t.Top().ReturnTo && address != from.End() {
		return
	}
	id := c.place(from.set, address)
	from = &c.blocks[t.Pending]
	handlerSP := c.SP
	if c.LastSP != 0 && address != from.End() {
		c.LastSP += uint64(from.stack.Change)
	}
	c.SP = c.LastSP
	c.follow(t, from, &c.blocks[id])
	t.Pending = id
	c.SP = handlerSP
}

// foretellBranch returns where a branch has led. Some traces leave out an instruction that traps, and its
// handler returns to the one after it.
func (b *Board) foretellBranch(from *block) (address uint64, known bool) {
	resume, known := b.Foretell()
	for _, skipped := range []uint64{0, 4, 2} {
		address = resume - skipped
		if known && from.CanReach(address) && (from.Ending != isa.Call || b.mayBeCalled(from, address)) {
			return address, true
		}
	}
	return 0, false
}

// mayBeCalled is false of the middle of a function, which is where a handler returns to when it switches tasks.
func (b *Board) mayBeCalled(from *block, address uint64) bool {
	at := b.names.Locate(&b.space, address)
	return address == from.End() || at.IsEntry() || !at.Sized
}

// place returns a block with no instructions.
func (b *Board) place(set isa.Set, address uint64) callstack.BlockID {
	if b.places[address] == callstack.NoBlock {
		b.places[address] = b.Define(set, address, nil)
	}
	return b.places[address]
}
