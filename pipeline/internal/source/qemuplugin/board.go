package qemuplugin

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/source"
)

// board is the guest of system-mode QEMU. Each stream is a core.
type board struct {
	*firmware.Board
	ids     []callstack.BlockID // in the order of the plugin's own, which begin at 1
	records map[uint64][]byte   // by core, the part of a task's record that has come so far
	byIndex map[uint64]*firmware.Core
}

// liveBoard is the session of a board as a source.
type liveBoard struct {
	*Session
	in *source.Input
}

func (l liveBoard) Read(ctx context.Context, sink event.Sink) error {
	b := &board{
		Board:   firmware.NewBoard(l.in.Table, l.in.Library, l.processor, sink),
		records: map[uint64][]byte{}, byIndex: map[uint64]*firmware.Core{},
	}
	b.StackPointerAdvice = "this QEMU does not show it to plugins, so use --recorder log"
	b.UseFreeRTOS(l.rtos)
	r := newReader(l.memory, b, l.limit)
	var pace pace
	for {
		exited := l.exited.Load()
		words, err := r.round()
		if err := cmp.Or(err, b.Err(), ctx.Err()); err != nil {
			return err
		}
		l.instructions.Store(b.Now)
		if exited && words == 0 || r.isAtLimit() {
			break
		}
		pace.after(words)
	}
	l.reachedLimit.Store(r.isAtLimit())
	if b.Now == 0 {
		return errors.New("QEMU did not run it")
	}
	if !r.isAtLimit() && !l.stopped.Load() && l.signal != 0 {
		b.MarkDeath(signalName(l.signal))
	}
	return b.Finish()
}

func (b *board) now() uint64 { return b.Now }

func (b *board) note(n *note) {
	address, instructions := n.values[0], int(n.values[1])
	set, code := b.Processor.Set, n.bytes
	if set == isa.ARM {
		set = b.ARMOrThumb(address, code)
	}
	if set == isa.Thumb || set == isa.CortexM {
		code = firstThumbInstructions(code, instructions)
	}
	b.ids = append(b.ids, b.Define(set, address, code))
}

// core returns a core by QEMU's index. Cores are made in that order, whichever runs first.
func (b *board) core(index uint64) *firmware.Core {
	for next := uint64(len(b.byIndex)); next <= min(index, mostCores); next++ {
		b.byIndex[next] = b.NewCore()
	}
	return b.byIndex[min(index, mostCores)]
}

func (b *board) run(s *stream, batch callstack.Batch, instructions uint32) {
	for i, step := range batch.Steps {
		batch.Steps[i].Block = b.ids[step.Block-1]
	}
	batch.Start = b.Now
	b.core(s.process.Load()).Run(batch, instructions)
}

func (b *board) mark(s *stream, kind, first, second uint64) {
	index := s.process.Load()
	switch kind {
	case markCut:
		b.core(index).Cut()
	case markRecord:
		record := binary.LittleEndian.AppendUint64(b.records[index], first)
		b.records[index] = binary.LittleEndian.AppendUint64(record, second)
	case markTask:
		b.core(first).ChooseTask(b.records[index])
		b.records[index] = b.records[index][:0]
	}
}

func (*board) end(*stream) {}
