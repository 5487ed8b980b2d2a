package input

import (
	"slices"

	"emutrace/pipeline/internal/execution"
	"emutrace/symbols"
)

// lateFirmware maps the programs that are named only now into a stored run of firmware, where the run has no file.
type lateFirmware struct {
	in         *Input
	next       execution.Sink
	isFirmware bool
	processor  Processor
	// loaded is what the run has mapped before its first block.
	loaded []symbols.Mapping
	board  *Board // from the first block on
}

func (l *lateFirmware) Write(record execution.Record) error {
	switch r := record.(type) {
	case *execution.Start:
		l.isFirmware = r.Guest == execution.Firmware
		l.processor = ProcessorFor(r.Set)
	case *execution.Map:
		l.noteMap(r)
	case *execution.Block:
		if err := l.place(r); err != nil {
			return err
		}
	case *execution.End:
		l.in.Warnings = append(l.in.Warnings, r.Warnings...)
	}
	return l.next.Write(record)
}

// noteMap keeps the board from naming anew what the run has a file for.
func (l *lateFirmware) noteMap(r *execution.Map) {
	m := r.Mapping()
	switch {
	case !l.isFirmware:
	case l.board == nil:
		l.loaded = append(l.loaded, m)
	case r.Unmaps:
		l.board.space.Unmap(r.Start, r.End)
	default:
		l.board.space.Map(m)
	}
}

func (l *lateFirmware) place(block *execution.Block) error {
	if !l.isFirmware {
		return nil
	}
	if l.board == nil {
		if err := l.load(); err != nil {
			return err
		}
	}
	l.board.Place(block.Address, block.Bytes)
	l.board.Programs.Compare(block.Address, block.Bytes)
	return l.board.Err()
}

func (l *lateFirmware) load() error {
	var err error
	l.board, err = openBoard(l.in.Library, l.next, l.processor)
	if err != nil {
		return err
	}
	l.board.Programs.drop(l.isLoaded)
	for _, m := range l.loaded {
		l.board.space.Map(m)
	}
	l.board.load()
	return nil
}

// isLoaded reports whether the run has a file of a program's name, or at its addresses.
// The program is then offered as a build of that file, which the library judges.
func (l *lateFirmware) isLoaded(program Program) bool {
	return slices.ContainsFunc(l.loaded, func(m symbols.Mapping) bool {
		overlaps := func(code symbols.Segment) bool {
			start := code.Address + program.Shift
			return start < m.End && m.Start < start+code.Size
		}
		return m.Path == program.File || slices.ContainsFunc(program.Image.Code, overlaps)
	})
}

func (l *lateFirmware) judge() error {
	if l.board == nil {
		return nil
	}
	return l.in.JudgeBuild(l.board.Programs.Misfits()...)
}

func (l *lateFirmware) close() {
	if l.board != nil {
		l.board.Programs.Close()
	}
}
