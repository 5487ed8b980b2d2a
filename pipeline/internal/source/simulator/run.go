package simulator

import (
	"errors"
	"math"
	"slices"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source"
)

// run gives a board the records of a trace.
type run struct {
	*firmware.Board
	in     *source.Input
	window *window
	code   *code
	timed  bool // by the records' own times, and not by counting them
	start  uint64
	cores  []*core // by number

	// The steps that wait to be run are of one core, and only the first can follow a branch that was taken.
	batch      callstack.Batch
	batchCore  *core
	batchIndex int // of the first step's record
}

// core is a processor as the trace shows it. Each has a clock of its own, as they run side by side.
type core struct {
	*firmware.Core
	stacks
	last      *instruction
	time      uint64 // at which the last instruction began
	ranUntil  uint64 // how far the board has been given its steps
	repeats   uint64 // of the last instruction, beyond the first
	announced bool
	savedPC   uint64 // that came with the announcement, or isa.NoAddress
}

func newRun(in *source.Input, w *window, sink event.Sink) (*run, error) {
	facts := w.parser.Facts()
	first := slices.IndexFunc(w.records, func(r Record) bool { return r.Kind == Instruction })
	if first < 0 {
		return nil, errors.New("it holds no instructions")
	}
	processor, err := processorOf(in, facts, w.records[first:])
	if err != nil {
		return nil, err
	}
	r := &run{Board: firmware.NewBoard(in.Table, in.Library, processor, sink), in: in, window: w}
	w.narrow = processor.Set == isa.RISCV32
	w.narrowAddresses()
	r.StackPointerAdvice = facts.StackPointerAdvice
	r.Foretell = r.foretell
	r.code, err = newCode(r.Board, in.Library)
	if err != nil {
		return nil, err
	}
	if err := r.code.checkAddresses(w.records); err != nil {
		r.code.close()
		return nil, err
	}
	r.chooseClock(facts.Unit, w.records[first:])
	return r, nil
}

func processorOf(in *source.Input, facts Facts, records []Record) (firmware.Processor, error) {
	if programs := in.Library.Programs(); len(programs) > 0 {
		return firmware.ProcessorOf(programs[0].Image)
	}
	if records[0].Size == 0 {
		return firmware.Processor{}, errNeedsProgram
	}
	if !facts.KnowsProcessor {
		return firmware.Processor{}, errors.New("the trace does not say what its processor is; give the program with --elf")
	}
	in.Table.Warn("no program was given, so code is named by address; give it with --elf, here or to 'emutrace resym'")
	return firmware.ProcessorFor(facts.Processor), nil
}

// chooseClock takes the trace's own times, unless they stand still over many instructions.
func (r *run) chooseClock(unit event.Unit, records []Record) {
	const mostAtOnce = 8
	if unit == "" || r.in.CountInstructions {
		return
	}
	var instructions, ticks uint64
	last := records[0]
	for _, record := range records {
		if record.Kind == Instruction && record.Core == last.Core {
			instructions++
			if record.Time != last.Time {
				ticks++
			}
			last = record
		}
	}
	if instructions > mostAtOnce*(ticks+1) {
		r.in.Table.Warn("the trace's clock stands still over many instructions, so instructions are counted instead")
		return
	}
	r.timed = true
	r.in.Table.Unit = unit
	r.start = records[0].Time
	r.Begin(r.start)
}

func (r *run) coreOf(record *Record) *core {
	for len(r.cores) <= int(record.Core) {
		r.cores = append(r.cores, nil)
	}
	if r.cores[record.Core] == nil {
		r.in.Table.SideBySide = slices.ContainsFunc(r.cores, func(c *core) bool { return c != nil })
		r.cores[record.Core] = &core{Core: r.NewCore(), time: r.start, ranUntil: r.start, savedPC: isa.NoAddress}
	}
	return r.cores[record.Core]
}

// take runs the first records of the window.
func (r *run) take(count int) {
	for index := range count {
		record := &r.window.records[index]
		c := r.coreOf(record)
		switch record.Kind {
		case Instruction:
			r.step(c, index)
		case Exception:
			c.announced = true
			if record.Address != isa.NoAddress {
				c.savedPC = record.Address
			}
		case Vector:
			r.AddVector(record.Address)
		case Repeat:
			c.repeats += record.Address
		default:
			c.noteStack(record)
		}
	}
	r.flush()
}

func (r *run) step(c *core, index int) {
	const longestBatch = 1 << 10
	record := &r.window.records[index]
	next := r.code.of(record, c.last)
	switch {
	case r.timed:
		c.time = max(c.time, record.Time) // a trace's clock may step back
	case c.last != nil:
		c.time += 1 + c.repeats
	}
	goesOn := c.last != nil && record.Address == c.last.End()
	if !goesOn || c != r.batchCore || len(r.batch.Steps) == longestBatch || c.time-r.batch.Start > math.MaxInt32 {
		r.flush()
	}
	if len(r.batch.Steps) == 0 {
		r.batch.Start = c.time
		r.batchIndex = index
		r.turnTo(c)
	}
	if !goesOn {
		c.leap(next)
	}
	r.batch.Steps = append(r.batch.Steps, callstack.Step{Block: next.id, Delay: uint32(c.time - r.batch.Start)})
	r.batch.SPs = append(r.batch.SPs, c.enter(record, next))
	c.last = next
	c.repeats = 0
	c.announced = false
	c.savedPC = isa.NoAddress
}

// leap prepares for an instruction that does not lie after the last one. Only there can a handler begin.
func (c *core) leap(next *instruction) {
	if c.announced && c.last != nil && (next.Address != c.last.Target || c.savedPC != isa.NoAddress) {
		if c.savedPC == c.last.Address && c.last.Target != c.last.Address && c.last.Ending != isa.ExceptionReturn {
			c.Cut() // it has trapped, so it has not branched
		}
		c.Announce()
	}
	if c.hasTwoStacks() {
		c.enterMode(c.WillBeInHandler(next.id))
	}
}

// turnTo sets the board's clock to that of a core.
func (r *run) turnTo(c *core) {
	if c != r.batchCore {
		c.TakeTurn(c.ranUntil)
		r.batchCore = c
	}
}

func (r *run) flush() {
	if steps := r.batch.Steps; len(steps) > 0 {
		r.batchCore.Run(r.batch, steps[len(steps)-1].Delay)
		r.batchCore.ranUntil = r.Now
		r.batch.Steps = steps[:0]
		r.batch.SPs = r.batch.SPs[:0]
	}
}

// foretell returns where the code goes on that the batch's first step interrupts. The trace may say so.
// If not, that is where its handler returns to, which the records ahead show.
func (r *run) foretell() (address uint64, known bool) {
	records := r.window.records
	number := records[r.batchIndex].Core
	for i := r.batchIndex - 1; i >= 0 && (records[i].Kind != Instruction || records[i].Core != number); i-- {
		if records[i].Kind == Exception && records[i].Core == number && records[i].Address != isa.NoAddress {
			return records[i].Address, true
		}
	}
	var last *instruction
	depth := 1
	for i := r.batchIndex; i < min(len(records), r.batchIndex+lookAhead); i++ {
		record := &records[i]
		if record.Kind != Instruction || record.Core != number {
			continue
		}
		if last != nil {
			depth += r.nesting(last, record.Address)
		}
		if depth == 0 {
			return record.Address, true
		}
		last = r.code.of(record, last)
	}
	return 0, false
}

// nesting returns by how many calls and handlers a step goes deeper.
func (r *run) nesting(from *instruction, to uint64) (deeper int) {
	if to == from.End() {
		return 0
	}
	if r.IsVector(to) && to != from.Target {
		deeper++
	}
	switch from.Ending {
	case isa.Call:
		deeper++
	case isa.Return, isa.ExceptionReturn, isa.StackSwitch:
		deeper--
	}
	return deeper
}

// finish gives each core's last instruction one tick.
func (r *run) finish() error {
	end := r.start
	for _, c := range r.cores {
		if c != nil && c.last != nil {
			r.turnTo(c)
			r.Now = c.time + 1
			end = max(end, r.Now)
		}
	}
	r.Idle(end)
	if warning := r.code.mismatch(); warning != "" {
		r.in.Table.Warn(warning)
	}
	return r.Finish()
}
