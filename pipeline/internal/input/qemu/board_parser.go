package qemu

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/symbols/text"
)

// boardRun is the reading of a board's log. This file has its lines.
type boardRun struct {
	*input.Board
	in    *input.Input
	block group
	cores []*core // by number
	// stops counts, by address, the stopped blocks whose core is not yet known.
	stops   map[uint64]int
	rewinds int // likewise
	translations
	exceptions
	registers
}

func parseBoard(in *input.Input, log io.Reader, sink execution.Sink) error {
	_, image := in.Library.Program()
	if image == nil {
		return errors.New("a QEMU log does not name its firmware; give that with --elf")
	}
	processor, err := input.ProcessorOf(image)
	if err != nil {
		return err
	}
	board, err := input.NewBoard(in, sink, processor, execution.Start{Advice: "log with -d " + BoardItemsWithRegisters})
	if err != nil {
		return err
	}
	defer board.Programs.Close()
	r := &boardRun{
		Board: board, in: in, stops: map[uint64]int{}, translations: newTranslations(), exceptions: newExceptions(),
	}
	if err := in.Forgive(r.readLines(log)); err != nil {
		return err
	}
	switch {
	case len(r.cores) == 0 && len(r.latest) > 1:
		return boardLacking("exec")
	case len(r.cores) == 0:
		return errors.New("the log ends before any code has run; it needs -d " + BoardItems)
	}
	for _, c := range r.cores {
		r.commit(c)
	}
	if r.lockedUp {
		r.Die("SIGABRT")
	}
	return cmp.Or(r.Err(), in.JudgeBuild(r.Programs.Misfits()...))
}

// readLines reads to the end of the run. No line marks that, so a log is whole unless it stops inside a record.
func (r *boardRun) readLines(log io.Reader) error {
	const cut = "the log ends in the middle of a record (QEMU was killed, or the log was cut)"
	lines := text.NewReader(log)
	for !r.in.IsAtLimit() && !r.lockedUp {
		line, err := lines.Next()
		isEnd := err == io.EOF //nolint:errorlint // a wrapped EOF is no proper end
		switch {
		case isEnd && r.block.IsOpen, err == nil && lines.End() == "":
			if !r.in.Table.Outcome.IsStopped() {
				r.in.Table.Outcome.Cut(cut)
			}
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
	value, rest := cutHex(field)
	if len(rest) == len(field) {
		return 0, garbled("a record", line)
	}
	return value, nil
}

func (r *boardRun) readLine(line []byte) error {
	switch {
	case r.block.IsOpen:
		return r.readInstruction(line)
	case len(line) == 0:
		return nil
	case startsWith(line, "Trace "):
		trace := new(traceRecord)
		if err := trace.parse(line); err != nil {
			return err
		}
		return r.entered(trace)
	case bytes.Contains(line, []byte("Trace ")):
		return diag.Damaged(text.ErrGlued)
	case line[0] == ' ' || line[0] == 'R' || line[0] == 'X':
		return r.readRegisters(line)
	case startsWith(line, "IN:"):
		r.block.Begin(line)
		return nil
	case startsWith(line, "Stopped execution"):
		address, ok := parseStopped(line)
		if !ok {
			return garbled("a record", line)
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
		return boardLacking("nochain")
	}
	return r.readException(line)
}
