package qemu

import (
	"regexp"
	"slices"
	"strconv"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/isa"
)

// exceptions is what the lines of -d int have said. They are only hints: the board also finds entries by itself.
type exceptions struct {
	// awaited holds the handlers that some core is about to enter, as ARM's lines do not say which.
	awaited  []uint64
	taker    *core  // of ARM's latest exception
	resetTo  uint64 // where a Cortex-M that has just been reset starts
	lockedUp bool
}

func newExceptions() exceptions { return exceptions{resetTo: isa.NoAddress} }

var (
	armException   = regexp.MustCompile(`^Taking exception \d+ \[(.*)\](?: on CPU (\d{1,9}))?`)
	riscvException = regexp.MustCompile(`^riscv_cpu_do_interrupt: hart:(\d{1,9}), async:(\d), cause:\w+, epc:(\w+)`)
	// midBlockFault matches the exceptions that an instruction can raise without being the last of its block.
	midBlockFault = regexp.MustCompile(`Data Abort|UNALIGNED|DIVBYZERO|STKOF`)
)

const thumbBit = 1

// readException reads a line that may be about an exception.
func (r *boardRun) readException(line []byte) (err error) {
	switch {
	case startsWith(line, "riscv_cpu_do_interrupt: "):
		return r.readRISCVException(line)
	case startsWith(line, "Taking exception "):
		return r.readARMException(line)
	case startsWith(line, "...loaded new PC "), startsWith(line, "...to EL"):
		return r.readHandler(line)
	case startsWith(line, "...with ELR ") && r.taker != nil && r.taker.faulted:
		var address uint64
		address, err = numberAfter(line, "ELR ")
		r.taker.faultAt(address)
	case startsWith(line, "Loaded reset SP "):
		if isRISCV(r.Processor.Set) {
			return r.otherProcessor()
		}
		r.resetTo, err = numberAfter(line, " PC ")
	case startsWith(line, "qemu: fatal: Lockup"):
		r.lockedUp = true
	case startsWith(line, "qemu: fatal: "):
		r.in.Table.Outcome.Cut("QEMU gave up with " + strconv.Quote(string(line[:min(len(line), 120)])))
	}
	return err
}

// coreAt returns nil for a core that has run nothing.
func (r *boardRun) coreAt(number uint64) *core {
	if number >= uint64(len(r.cores)) {
		return nil
	}
	return r.cores[number]
}

func (r *boardRun) coreNumbered(digits []byte) *core {
	number, _ := strconv.ParseUint(string(digits), 10, 64) // an old QEMU gives none
	return r.coreAt(number)
}

func (r *boardRun) readRISCVException(line []byte) error {
	const hart, isAsynchronous, pc = 1, 2, 3
	fields := riscvException.FindSubmatch(line)
	if fields == nil {
		return garbled("an exception", line)
	}
	c := r.coreNumbered(fields[hart])
	if c == nil {
		return nil
	}
	c.interrupted = true
	address, _ := cutHex(fields[pc])
	c.goesOnAt(address)
	if string(fields[isAsynchronous]) == "0" {
		c.faultAt(address)
	}
	return nil
}

// readARMException notes a fault. The line is no sign of an entry, as it also announces semihosting and returns.
func (r *boardRun) readARMException(line []byte) error {
	const name, cpu = 1, 2
	fields := armException.FindSubmatch(line)
	switch {
	case fields == nil:
		return garbled("an exception", line)
	case isRISCV(r.Processor.Set):
		return r.otherProcessor()
	}
	r.taker = r.coreNumbered(fields[cpu])
	if r.taker != nil && r.taker.block != nil && midBlockFault.Match(fields[name]) {
		r.taker.faulted = true
	}
	return nil
}

func (r *boardRun) readHandler(line []byte) error {
	address, err := numberAfter(line, " PC ")
	if err != nil {
		return err
	}
	address &^= thumbBit
	r.AddVector(address)
	// A core may be sent on to a more urgent handler before it has begun the first.
	r.awaited = append(r.awaited[max(len(r.awaited)+1-max(len(r.cores), 1), 0):], address)
	return nil
}

// faultAt notes whether a fault has kept the held block from its last instruction.
func (c *core) faultAt(address uint64) {
	c.faulted = c.block != nil && c.block.holds(address) && address != c.block.last
	if c.faulted {
		c.fault = address
	}
}

// noteArrival matches a core's next block with what was said of no core in particular.
func (r *boardRun) noteArrival(c *core, address uint64) {
	if i := slices.Index(r.awaited, address); i >= 0 {
		r.awaited = slices.Delete(r.awaited, i, i+1)
		c.interrupted = true
	}
	if address == r.resetTo&^thumbBit {
		r.commit(c)
		r.Note(execution.Note{Kind: execution.Reset, CPU: c.cpu, Address: address})
	} else if !c.hasRun {
		r.NoteStart(c.cpu, address)
	}
	c.hasRun = true
	r.resetTo = isa.NoAddress
}
