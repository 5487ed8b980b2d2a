package qemusystem

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/guest/firmware"
	"emutrace/pipeline/internal/source"
	"emutrace/pipeline/internal/source/qemutext"
	"emutrace/symbols/text"
)

// run is the reading of one log. This file has its lines; blocks.go has translations, cores.go what each
// core runs, exceptions.go the lines of -d int, and registers.go those of -d cpu.
type run struct {
	*firmware.Board
	in    *source.Input
	block qemutext.Block
	cores []*core // by number
	// stops counts, by address, the stopped blocks whose core is not yet known.
	stops map[uint64]int
	translations
	exceptions
	registers
}

// read writes the calls in a log to sink, and closes it.
func read(in *source.Input, log io.Reader, sink event.Sink) error {
	_, image := in.Library.Program()
	if image == nil {
		return errors.New("a QEMU log does not name its firmware; give that with --elf")
	}
	processor, err := firmware.ProcessorOf(image)
	if err != nil {
		return err
	}
	r := &run{
		Board: firmware.NewBoard(in.Table, in.Library, processor, sink), in: in, stops: map[uint64]int{},
		translations: newTranslations(), exceptions: newExceptions(),
	}
	r.StackPointerAdvice = "log with -d " + ItemsWithRegisters
	if err := in.Forgive(r.readLines(log)); err != nil {
		return err
	}
	switch {
	case len(r.cores) == 0 && len(r.latest) > 1:
		return lacking("exec")
	case len(r.cores) == 0:
		return errors.New("the log ends before any code has run; it needs -d " + Items)
	}
	for _, c := range r.cores {
		r.commit(c)
	}
	if r.lockedUp {
		r.MarkDeath("SIGABRT")
	}
	r.compareCode()
	return r.Finish()
}

func (r *run) isAtLimit() bool { return r.in.StopAfter > 0 && r.Now >= r.in.StopAfter }

// readLines reads to the end of the run. No line marks that, so a log is whole unless it stops inside a record.
func (r *run) readLines(log io.Reader) error {
	const cut = "the log ends in the middle of a record (QEMU was killed, or the log was cut)"
	lines := text.NewReader(log)
	for !r.isAtLimit() && !r.lockedUp {
		line, err := lines.Next()
		isEnd := err == io.EOF //nolint:errorlint // a wrapped EOF is no proper end
		switch {
		case isEnd && r.block.IsOpen, err == nil && lines.End() == "":
			r.in.Table.MarkPartial(cut)
			return nil
		case isEnd:
			return nil
		case diag.IsLimit(err):
		case err != nil:
			err = diag.Damaged(err)
		default:
			err = r.readLine(line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lines.Number(), err)
		}
	}
	return nil
}

func startsWith(line []byte, prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) }

// numberAfter returns the hexadecimal number that follows a label.
func numberAfter(line []byte, label string) (uint64, error) {
	_, field, _ := bytes.Cut(line, []byte(label))
	field = bytes.TrimLeft(field, " ")
	value, rest := qemutext.Hex(field)
	if len(rest) == len(field) {
		return 0, qemutext.Garbled("a record", line)
	}
	return value, nil
}

func (r *run) readLine(line []byte) error {
	switch {
	case r.block.IsOpen:
		return r.readInstruction(line)
	case len(line) == 0:
		return nil
	case startsWith(line, "Trace "):
		trace, err := qemutext.ParseTrace(line)
		if err != nil {
			return err
		}
		return r.entered(trace)
	case line[0] == ' ' || line[0] == 'R' || line[0] == 'X':
		return r.readRegisters(line)
	case startsWith(line, "IN:"):
		r.block.Begin(line)
		return nil
	case startsWith(line, "Stopped execution"):
		address, ok := qemutext.ParseStopped(line)
		if !ok {
			return qemutext.Garbled("a record", line)
		}
		r.stopped(address)
		return nil
	case startsWith(line, "cpu_io_recompile: rewound"):
		address, err := numberAfter(line, " TB to ")
		if err != nil {
			return err
		}
		return r.rewound(address)
	case startsWith(line, "Linking TBs"):
		return lacking("nochain")
	}
	return r.readException(line)
}
