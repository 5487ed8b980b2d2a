package simulator

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
)

// run writes the records of a trace as steps.
type run struct {
	*input.Board
	in      *input.Input
	window  *window
	code    *code
	timed   bool // by the records' own times, and not by counting them
	start   uint64
	cores   []*core         // by number
	vectors map[uint64]bool // that the trace has shown by entering them
	steps   execution.Steps // that wait to be written
	knowsSP bool
}

// core is a processor as the trace shows it. Each has a clock of its own, as they run side by side.
type core struct {
	cpu uint32
	stacks
	clock
	last      *instruction
	time      uint64 // at which the last instruction began
	repeats   uint64 // of the last instruction, beyond the first
	announced bool
	savedPC   uint64 // that came with the announcement, or isa.NoAddress
}

func newRun(in *input.Input, w *window, sink execution.Sink) (*run, error) {
	facts := w.parser.Facts()
	first := slices.IndexFunc(w.records, func(r Record) bool { return r.Kind == Instruction })
	if first < 0 {
		return nil, errors.New("it holds no instructions")
	}
	processor, err := processorOf(in, facts, w.records[first:])
	if err != nil {
		return nil, err
	}
	w.narrow = processor.Set == isa.RISCV32
	w.narrowAddresses()
	start := execution.Start{SingleSteps: true, Advice: facts.StackPointerAdvice}
	timed := facts.Unit != "" && !in.CountInstructions
	if timed && standsStill(w.records[first:]) {
		in.Warn("the trace's clock stands still over many instructions, so instructions are counted instead")
		timed = false
	}
	if timed {
		start.Unit = facts.Unit
		start.Time = w.records[first].Time
	}
	board, err := input.NewBoard(in, sink, processor, start)
	if err != nil {
		return nil, err
	}
	return &run{
		Board: board, in: in, window: w, code: newCode(board), timed: timed, start: start.Time, vectors: map[uint64]bool{},
	}, nil
}

func processorOf(in *input.Input, facts Facts, records []Record) (input.Processor, error) {
	if programs := in.Library.Programs(); len(programs) > 0 {
		return input.ProcessorOf(programs[0].Image)
	}
	if records[0].Size == 0 {
		return input.Processor{}, errNeedsProgram
	}
	if !facts.KnowsProcessor {
		return input.Processor{}, errors.New("the trace does not say what its processor is; give the program with --elf")
	}
	return input.ProcessorFor(facts.Processor), nil
}

// standsStill reports whether a trace's clock ticks only once in many instructions.
func standsStill(records []Record) bool {
	const mostAtOnce = 8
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
	return instructions > mostAtOnce*(ticks+1)
}

func (r *run) coreOf(record *Record) *core {
	for len(r.cores) <= int(record.Core) {
		r.cores = append(r.cores, nil)
	}
	if r.cores[record.Core] == nil {
		r.cores[record.Core] = &core{
			cpu: r.AddCore(), time: r.start, savedPC: isa.NoAddress, stacks: stacks{isCortexM: r.Processor == input.CortexM},
		}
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
			r.flush()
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
	if c.last == nil {
		r.NoteStart(c.cpu, record.Address)
	}
	switch {
	case r.timed:
		r.advanceClock(c, index)
	case c.last != nil:
		c.time += 1 + c.repeats
	}
	steps := &r.steps
	if c.cpu != steps.CPU || len(steps.Blocks) == longestBatch || c.time-steps.Start > math.MaxInt32 {
		r.flush()
	}
	if c.last != nil && record.Address != c.last.End() {
		r.noteJump(c, next, index)
	}
	if len(steps.Blocks) == 0 {
		steps.CPU = c.cpu
		steps.Start = c.time
	}
	sp := c.enter(record, next)
	r.knowsSP = r.knowsSP || sp != 0
	steps.Blocks = append(steps.Blocks, next.id)
	steps.Delays = append(steps.Delays, uint32(c.time-steps.Start))
	steps.SPs = append(steps.SPs, sp)
	c.last = next
	c.repeats = 0
	c.announced = false
	c.savedPC = isa.NoAddress
}

func (r *run) flush() {
	steps := r.steps
	if len(steps.Blocks) == 0 {
		return
	}
	if !r.knowsSP {
		r.steps.SPs = nil
	}
	r.Write(&r.steps)
	r.steps = execution.Steps{Blocks: steps.Blocks[:0], Delays: steps.Delays[:0], SPs: steps.SPs[:0]}
}

// finish gives each core's last instruction one tick.
func (r *run) finish() error {
	end := r.start
	var last []*instruction
	for _, c := range r.cores {
		if c != nil && c.last != nil {
			last = append(last, c.last)
			r.Note(execution.Note{Kind: execution.Halt, CPU: c.cpu, Time: c.time + 1})
			end = max(end, c.time+1)
		}
	}
	r.Note(execution.Note{Kind: execution.Idle, Time: end})
	err := r.in.JudgeBuild(r.code.misfits(last)...)
	r.noteRestarts()
	return cmp.Or(r.Err(), err)
}
