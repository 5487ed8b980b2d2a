package plugin

import (
	"cmp"
	"context"
	"encoding/binary"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
)

// board is the guest of system-mode QEMU. Each stream is a core.
type board struct {
	*input.Board
	kernel    *Kernel
	addresses []uint64        // of each block, by id less 1
	hasRun    map[uint32]bool // by CPU
	cores     uint32
	records   map[uint64][]byte // by core, the part of a task's record that has come so far
}

func (s *Session) parseBoard(ctx context.Context, in *input.Input, sink execution.Sink) error {
	start := execution.Start{Advice: "this QEMU does not show it to plugins, so use --recorder log"}
	started, err := input.NewBoard(in, sink, s.processor, start)
	if err != nil {
		return err
	}
	defer started.Programs.Close()
	b := &board{Board: started, kernel: s.kernel, hasRun: map[uint32]bool{}, records: map[uint64][]byte{}}
	if err := s.readToTheEnd(ctx, in, b, b.Builder); err != nil {
		return err
	}
	if in.Elapsed() == 0 {
		return errNeverRan
	}
	if signal := s.endingSignal(); signal != 0 {
		b.Die(SignalName(signal))
	}
	return b.Err()
}

// readToTheEnd reads until system-mode QEMU has ended, or the run is at its limit.
func (s *Session) readToTheEnd(ctx context.Context, in *input.Input, g guest, out *execution.Builder) error {
	r := newReader(s.memory, g, in)
	var pace pace
	for {
		exited := s.exited.Load()
		words, err := r.round()
		if err := cmp.Or(err, out.Err(), ctx.Err()); err != nil {
			return err
		}
		s.instructions.Store(in.Elapsed())
		if exited && words == 0 || in.IsAtLimit() {
			return nil
		}
		pace.after(words)
	}
}

func (b *board) note(n *note) {
	address, instructions := n.values[0], int(n.values[1])
	set, code := b.Processor.Set, n.bytes
	if set == isa.ARM {
		set = b.Decoder.ARMOrThumb(address, code, 0, 0)
	}
	if set == isa.Thumb || set == isa.CortexM {
		code = firstThumbInstructions(code, instructions)
	}
	b.Place(address, code)
	b.addresses = append(b.addresses, address)
	block := b.Decode(input.FirstSpace, set, address, code)
	b.Define(&block)
}

// core returns a CPU's number by QEMU's index. Cores are added in that order, whichever runs first.
func (b *board) core(index uint64) uint32 {
	number := uint32(min(index, mostCores)) + 1
	for b.cores < number {
		b.cores = b.AddCore()
	}
	return number
}

func (b *board) run(s *stream, steps *execution.Steps) {
	steps.CPU = b.core(s.process.Load())
	if !b.hasRun[steps.CPU] {
		b.hasRun[steps.CPU] = true
		b.Note(execution.Note{Kind: execution.Reset, CPU: steps.CPU, Address: b.addresses[steps.Blocks[0]-1]})
	}
	b.Write(steps)
}

func (b *board) mark(s *stream, kind, first, second uint64) {
	index := s.process.Load()
	switch kind {
	case markCut:
		b.Write(&execution.Cut{CPU: b.core(index), At: cmp.Or(first, isa.NoAddress)})
	case markRecord:
		record := binary.LittleEndian.AppendUint64(b.records[index], first)
		b.records[index] = binary.LittleEndian.AppendUint64(record, second)
	case markTask:
		if b.kernel != nil {
			b.Note(b.kernel.note(b.core(first), second, b.records[index]))
		}
		b.records[index] = b.records[index][:0]
	case markSleep:
		b.Note(execution.Note{Kind: execution.Sleep, CPU: b.core(index), Value: first})
	}
}

func (*board) end(*stream) {}
