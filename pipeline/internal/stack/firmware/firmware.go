// Package firmware is the guest for code that runs with no operating system, or under a small one. A source need not
// say where interrupts begin or end: that is told from where each block can lead.
package firmware

import (
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/symbols"
)

var (
	byInterrupt = event.NewRule("the last block cannot lead here: an interrupt")
	byReset     = event.NewRule("the processor is reset")
)

// New returns the guest of a stream.
func New(start *execution.Start, names *symbolize.Namer, table *event.Table) (stack.Guest, stack.Traits) {
	const largestExceptionFrame = 256
	g := &guest{
		names: names, table: table, set: start.Set, isCortexM: start.Set == isa.CortexM,
		completesBranches: start.SingleSteps, vectors: newVectors(), cores: map[uint32]*core{},
		setsPageTable: map[uint64]bool{},
	}
	traits := stack.Traits{Evidence: stack.ByReplacement, JudgesStrays: true, NeverExits: true, StackAlignment: 16}
	if g.isCortexM || g.set == isa.ARM {
		traits.StackAlignment = 8
	}
	names.NameAsFirmware()
	if g.isCortexM {
		traits.StacksRegisters = true
		traits.HandlerFrame = largestExceptionFrame
	}
	return g, traits
}

type guest struct {
	names *symbolize.Namer
	table *event.Table
	space *symbols.Space // that all cores share
	set   isa.Set
	// isCortexM means that it pushes registers as it enters a handler, finds the handler in
	// a table of addresses, and has no instruction of its own to return from one.
	isCortexM bool
	// completesBranches means that the source sees each instruction, so a handler's caller can be exact.
	completesBranches bool
	vectors           vectors
	cores             map[uint32]*core
	setsPageTable     map[uint64]bool // by the address of a block

	ownInstructions, otherInstructions int // that were defined inside and outside the programs
}

type core struct {
	handlerSP           uint64 // as the last outermost handler began
	resetsTo            uint64 // or isa.NoAddress
	pageTables          int    // how often one was set
	hasChangedPrivilege bool   // since the first of those
}

func (g *guest) Locate(space *stack.Space, b *execution.Block) stack.Place {
	g.space = &space.Space
	if space.Find(b.Address) != nil {
		g.ownInstructions += b.Instructions
	} else {
		g.otherInstructions += b.Instructions
	}
	at := stack.Place{Location: g.locate(b.Address), IsWatched: isa.SetsPageTable(b.Set, b.Bytes)}
	if at.IsWatched {
		g.setsPageTable[b.Address] = true
	}
	return at
}

// locate finds code. With no program it goes by address, so that one can name it later.
func (g *guest) locate(address uint64) event.Location {
	if g.space.Len() == 0 {
		return g.names.LocateAs(event.Native, symbolize.AddressedFile, symbols.Function{}, address)
	}
	return g.names.Locate(g.space, address)
}

func (g *guest) Hear(n *execution.Note) {
	switch n.Kind {
	case execution.Handler:
		g.vectors.known[n.Address] = true
	case execution.Begin, execution.Switch:
		g.cores[n.CPU] = &core{resetsTo: isa.NoAddress}
	case execution.Fork:
		g.cores[uint32(n.Value)] = &core{resetsTo: isa.NoAddress}
	case execution.Reset:
		if c := g.cores[n.CPU]; c != nil {
			c.resetsTo = n.Address
		}
	}
}

func (g *guest) Judge(s *stack.Step) stack.Verdict {
	if s.IsForetold {
		return stack.Verdict{}
	}
	if g.setsPageTable[s.To.Address] {
		g.notePageTable(g.cores[s.CPU])
	}
	switch {
	case len(s.Frames) == 0:
	case s.To.Address == g.cores[s.CPU].resetsTo && s.To.Address != s.From.Target && s.To.Address != s.From.Next:
		return stack.Verdict{Stack: stack.ResetStack, ClosingRule: byReset, Entry: stack.InPlace}
	case g.leavesHandler(s):
		g.noteChangeOfPrivilege(g.cores[s.CPU], s.To)
		return g.afterHandler(s)
	case s.IsTrap || g.isEntry(s):
		v := g.enterHandler(s, s.Frames.InnermostBarrier() < 0)
		if address, isKnown := g.branchTarget(s); isKnown {
			v.Entry = stack.AsHandlerAfterBranch
			v.Via = address
		}
		return v
	}
	return stack.Verdict{}
}

func (g *guest) Finish() {
	switch {
	case g.space == nil:
	case g.space.Len() == 0:
		g.table.Warn("no program was given, so code is named by address; give it with --elf, here or to 'emutrace resym'")
	case g.ownInstructions < g.otherInstructions:
		g.table.Warn("most of the code that ran is in none of the ELF files, so it is named by address; " +
			"give each program with --elf")
	}
}
