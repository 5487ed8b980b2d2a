package input

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/execution/stored"
)

// StoredRun is the execution stream as emutrace stores it.
var StoredRun = Kind{
	Name: "emurun", Recognize: stored.Recognize, ChoosesFrames: true, Parse: replaying(readStored),
}

// ExecutionText is that stream's text form.
var ExecutionText = Kind{
	Name:      "execution",
	Recognize: func(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte(execution.TextHeading)) },
	IsText:    true, ChoosesFrames: true, Parse: replaying(execution.Scan),
}

func readStored(in io.Reader, sink execution.Sink) error {
	return execution.Pipe(func(decoded execution.Sink) error { return stored.Read(in, decoded) }, sink)
}

// replaying returns a parser that gives what the stream's first source would have given for the same flags.
func replaying(read func(io.Reader, execution.Sink) error) Parser {
	return func(ctx context.Context, in *Input, sink execution.Sink) error {
		content, err := in.OpenUpToCut(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		if in.File.Path != "" {
			in.Library.LookBeside(filepath.Dir(in.File.Path))
		}
		late := &lateFirmware{in: in, next: sink}
		defer late.close()
		sink = late
		if in.NoJava {
			sink = execution.WithoutMethods(sink)
		}
		if in.NoNative {
			sink = execution.WithoutSteps(sink)
		}
		if in.CountInstructions {
			sink = execution.CountingInstructions(sink)
		}
		if err := in.Forgive(read(content, sink)); err != nil {
			return err
		}
		return late.judge()
	}
}

// lateFirmware maps the programs that are named only now, into a run of firmware that was stored without any.
type lateFirmware struct {
	in         *Input
	next       execution.Sink
	lacksFiles bool
	processor  Processor
	board      *Board // once the programs are mapped
}

func (l *lateFirmware) Write(record execution.Record) error {
	switch r := record.(type) {
	case *execution.Start:
		l.lacksFiles = r.Guest == execution.Firmware
		l.processor = ProcessorFor(r.Set)
	case *execution.Map:
		l.lacksFiles = false
	case *execution.Block:
		if err := l.load(); err != nil {
			return err
		}
		if l.board != nil {
			l.board.Place(r.Address, r.Bytes)
			l.board.Programs.Compare(r.Address, r.Bytes)
		}
	case *execution.End:
		l.in.Warnings = append(l.in.Warnings, r.Warnings...)
	}
	return l.next.Write(record)
}

func (l *lateFirmware) load() error {
	if !l.lacksFiles {
		return nil
	}
	l.lacksFiles = false
	programs, err := OpenPrograms(l.in.Library)
	if err != nil {
		return err
	}
	l.board = &Board{
		Builder: execution.NewBuilder(l.next), Processor: l.processor, Programs: programs, library: l.in.Library,
		vectors: map[uint64]bool{},
	}
	l.board.load()
	return l.board.Err()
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
