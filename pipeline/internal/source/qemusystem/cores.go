package qemusystem

import (
	"fmt"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/source/qemutext"
)

const maxCores = 1 << 10

// core holds its latest block back, as the log may yet say that it did not run, or not to its end.
type core struct {
	*firmware.Core
	held
	// interrupted means that the next block to run begins a handler.
	interrupted bool
	step        [1]callstack.Step
	sp          [1]uint64 // as the held block begins
}

type held struct {
	block          *block // nil if there is none
	beginsHandler  bool
	faulted        bool
	maybeStopped   bool
	lacksRegisters bool
	isRewound      bool
	rewoundTo      uint64
}

// entered says that a core is about to run a block.
func (r *run) entered(trace qemutext.Trace) error {
	if trace.CPU >= maxCores {
		return diag.OverLimit("too many cores", maxCores, "", "give QEMU a smaller -smp")
	}
	for len(r.cores) <= trace.CPU {
		r.cores = append(r.cores, &core{Core: r.NewCore()})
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
	c.goesOnAt(to.address)
	r.commit(c)
	c.held = held{block: to, beginsHandler: c.interrupted, lacksRegisters: true}
	c.interrupted = false
	r.newest = c
	return r.Err()
}

// commit runs the block that a core holds.
func (r *run) commit(c *core) {
	if c.isRewound {
		r.shorten(c)
	}
	// A block's registers are missing only where the log ends, and an old stack pointer would mislead.
	if c.block == nil || r.isAtLimit() || r.hasRegisters && c.lacksRegisters {
		return
	}
	if c.beginsHandler {
		c.Announce()
	}
	c.step[0].Block = c.block.id
	batch := callstack.Batch{Start: r.Now, Steps: c.step[:]}
	if r.hasRegisters {
		batch.SPs = c.sp[:]
	}
	c.Run(batch, uint32(r.Instructions(c.block.id)))
	if c.faulted || c.block.sleeps {
		c.Cut()
	}
	c.held = held{}
}

// cancel forgets the held block, of which nothing ran.
func (c *core) cancel() {
	c.interrupted = c.interrupted || c.beginsHandler
	c.held = held{}
}

// stopped says that some core that was about to run a block did not. If several were, their next blocks tell.
func (r *run) stopped(address uint64) {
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

// rewound says that the latest block ran only up to an address. That happens under -icount, where cores take turns.
func (r *run) rewound(address uint64) error {
	c := r.newest
	switch {
	case c == nil:
		return lacking("exec")
	case c.block == nil || !c.block.holds(address):
		return diag.Damaged(fmt.Errorf("execution is rewound to %#x, which is not in the last block", address))
	}
	c.isRewound = true
	c.rewoundTo = address
	return nil
}

// goesOnAt corrects the place of a rewind, for which QEMU 7.2 gives the start of the block on RISC-V.
func (c *core) goesOnAt(address uint64) {
	if c.isRewound && c.block.holds(address) {
		c.rewoundTo = address
	}
}

// shorten keeps only the part of a rewound block that ran.
func (r *run) shorten(c *core) {
	c.isRewound = false
	if c.rewoundTo == c.block.address {
		c.cancel()
		return
	}
	part := c.block.content
	part.code = part.code[:c.rewoundTo-part.address]
	c.block = r.define(part)
}
