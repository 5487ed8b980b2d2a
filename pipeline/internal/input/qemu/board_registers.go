package qemu

import (
	"bytes"
)

// registers is the state of reading the dumps of -d cpu. A dump is written in one piece, but
// another core's records may come between it and its Trace record.
type registers struct {
	hasRegisters bool
	newest       *core // that of the latest Trace record
	// pc and hart are those of the dump that is being read. Only RISC-V gives the latter.
	pc   uint64
	hart *core
}

// readRegisters reads a line that may be part of a dump.
func (r *boardRun) readRegisters(line []byte) (err error) {
	switch {
	case startsWith(line, " pc "):
		r.pc, err = numberAfter(line, " pc ")
	case startsWith(line, " PC="):
		r.pc, err = numberAfter(line, " PC=")
	case startsWith(line, " mhartid "):
		var hart uint64
		hart, err = numberAfter(line, " mhartid ")
		r.hart = r.coreAt(hart)
	case startsWith(line, " x0/zero "):
		return r.readStackPointer(line, "x2/sp ")
	case startsWith(line, "X29=") && bytes.Contains(line, []byte(" SP=")):
		return r.readStackPointer(line, " SP=")
	case startsWith(line, "R12="):
		r.pc, err = numberAfter(line, "R15=")
		if err == nil {
			return r.readStackPointer(line, "R13=")
		}
	}
	return err
}

func (r *boardRun) readStackPointer(line []byte, label string) error {
	sp, err := numberAfter(line, label)
	if err != nil {
		return err
	}
	if c := r.dumpedCore(sp); c != nil {
		r.hasRegisters = true
		c.sp = sp
		c.lacksRegisters = false
	}
	return nil
}

// dumpedCore returns the core that waits for the present dump, or nil. If several
// wait at one address, it is the one whose stack pointer was nearest.
func (r *boardRun) dumpedCore(sp uint64) (best *core) {
	waits := func(c *core) bool { return c != nil && c.lacksRegisters && c.block.address == r.pc }
	if waits(r.hart) {
		return r.hart
	}
	distance := func(c *core) uint64 { return min(c.sp-sp, sp-c.sp) }
	for _, c := range r.cores {
		if waits(c) && (best == nil || distance(c) < distance(best)) {
			best = c
		}
	}
	return best
}
