package qemu

import (
	"fmt"
	"slices"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

const maxCores = 1 << 10

// core holds its latest block back, as the log may yet say that it did not run, or not to its end.
type core struct {
	cpu uint32
	held
	// interrupted means that the next block to run begins a handler.
	interrupted bool
	hasRun      bool
	sp          uint64 // as the held block begins
}

type held struct {
	block          *boardBlock // nil if there is none
	beginsHandler  bool
	faulted        bool
	fault          uint64 // the address of the instruction that has faulted, or isa.NoAddress
	maybeStopped   bool
	lacksRegisters bool
	isRewound      bool
	mayBeRewound   bool
	rewoundTo      uint64
}

// entered says that a core is about to run a block.
func (r *boardRun) entered(trace *traceRecord) error {
	if trace.CPU >= maxCores {
		return diag.OverLimit("too many cores", maxCores, "", "give QEMU a smaller -smp")
	}
	for len(r.cores) <= trace.CPU {
		r.cores = append(r.cores, &core{cpu: r.AddCore()})
	}
	to, err := r.translation(trace)
	if err != nil {
		return err
	}
	c := r.cores[trace.CPU]
	r.noteArrival(c, to.address)
	if c.maybeStopped && r.stops[c.block.address] > 0 && (to.address == c.block.address || c.interrupted) {
		r.stops[c.block.address]--
		c.cancel()
	}
	if c.mayBeRewound && r.rewinds > 0 && trace.IsRetry() && c.block.holds(to.address) {
		r.rewinds--
		c.isRewound = true
	}
	c.goesOnAt(to.address)
	r.commit(c)
	c.held = held{block: to, fault: isa.NoAddress, beginsHandler: c.interrupted, lacksRegisters: true}
	c.interrupted = false
	r.newest = c
	return r.Err()
}

// commit runs the block that a core holds.
func (r *boardRun) commit(c *core) {
	if c.isRewound {
		r.shorten(c)
	}
	// A block's registers are missing only where the log ends, and an old stack pointer would mislead.
	if c.block == nil || r.in.IsAtLimit() || r.hasRegisters && c.lacksRegisters {
		return
	}
	if c.beginsHandler {
		r.Write(&execution.Trap{CPU: c.cpu, Resume: isa.NoAddress})
	}
	isCut := c.faulted || c.block.sleeps
	r.Step(c.cpu, c.block.id, c.sp, isCut)
	if isCut {
		r.Write(&execution.Cut{CPU: c.cpu, At: c.fault})
	}
	c.held = held{}
}

// cancel forgets the held block, of which nothing ran.
func (c *core) cancel() {
	c.interrupted = c.interrupted || c.beginsHandler
	c.held = held{}
}

// stopped says that some core that was about to run a block did not. If several were, their next blocks tell.
func (r *boardRun) stopped(address uint64) {
	var candidates []*core
	for _, c := range r.cores {
		if c.block != nil && c.block.address == address {
			candidates = append(candidates, c)
		}
	}
	if len(candidates) == 1 {
		candidates[0].cancel()
		return
	}
	for _, c := range candidates {
		c.maybeStopped = true
	}
	if len(candidates) > 0 {
		r.stops[address]++
	}
}

// rewound says that some core's block ran only up to a device access at an address. If several cores were in a block
// that holds it, their next blocks tell.
func (r *boardRun) rewound(address uint64) error {
	candidates := slices.DeleteFunc(slices.Clone(r.cores), func(c *core) bool {
		return c.block == nil || c.isRewound || !c.block.holds(address)
	})
	switch {
	case r.newest == nil:
		return boardLacking("exec")
	case len(candidates) == 0:
		return diag.Damaged(fmt.Errorf("execution is rewound to %#x, which is not in the last block", address))
	case len(candidates) == 1:
		candidates[0].isRewound = true
		candidates[0].rewoundTo = address
		return nil
	}
	for _, c := range candidates {
		c.mayBeRewound = true
	}
	r.rewinds++
	return nil
}

// goesOnAt corrects the place of a rewind, for which QEMU 7.2 gives the start of the block on RISC-V.
func (c *core) goesOnAt(address uint64) {
	if c.isRewound && c.block.holds(address) {
		c.rewoundTo = address
	}
}

// shorten keeps only the part of a rewound block that ran.
func (r *boardRun) shorten(c *core) {
	c.isRewound = false
	if c.rewoundTo == c.block.address {
		c.cancel()
		return
	}
	part := c.block.content
	part.code = part.code[:c.rewoundTo-part.address]
	c.block = r.define(part)
}
