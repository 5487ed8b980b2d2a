package simulator

import (
	"context"
	"errors"
	"fmt"
	"io"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/words"
)

// Kind returns the kind of input that a format is.
func (f Format) Kind() input.Kind {
	return input.Kind{Name: f.Name, Recognize: f.Recognize, IsText: !f.IsBinary, Parse: f.parse}
}

func (f Format) parse(ctx context.Context, in *input.Input, sink execution.Sink) error {
	content, err := in.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	return readRecords(in, f.NewParser(content), sink)
}

func readRecords(in *input.Input, parser Parser, sink execution.Sink) error {
	w := &window{in: in, parser: parser}
	if err := w.fill(); err != nil {
		return err
	}
	r, err := newRun(in, w, sink)
	if err != nil {
		return err
	}
	defer r.Programs.Close()
	if err := r.code.checkAddresses(w.records); err != nil {
		return err
	}
	for len(w.records) > 0 {
		r.take(w.ready())
		if err := errors.Join(r.Err(), w.advance()); err != nil {
			return err
		}
	}
	w.warnOfBadRecords()
	return r.finish()
}

// window is the records that have been parsed and not yet run. It keeps some in hand, to look ahead at.
type window struct {
	in      *input.Input
	parser  Parser
	records []Record
	ended   bool
	narrow  bool // the processor has 32 bits

	badRecords int
	firstBad   error
}

const (
	lookAhead     = 1 << 14
	windowRecords = 8 * lookAhead
)

func (w *window) fill() error {
	for !w.ended && len(w.records) < windowRecords {
		var err error
		w.records, err = w.parser.Read(w.records)
		if err := w.tolerate(err); err != nil {
			return err
		}
	}
	w.narrowAddresses()
	return nil
}

// narrowAddresses undoes the sign extension that some simulators give to a 32-bit processor's values.
func (w *window) narrowAddresses() {
	for i := 0; w.narrow && i < len(w.records); i++ {
		if r := &w.records[i]; r.Kind != Repeat && r.Address != isa.NoAddress {
			r.Address = uint64(uint32(r.Address))
		}
	}
}

// tolerate returns the parser's error, unless the trace can do without what that costs.
func (w *window) tolerate(err error) error {
	_, isBad := errors.AsType[*BadRecord](err)
	switch {
	case err == nil:
		return nil
	case isBad && w.in.Salvage:
		if w.badRecords == 0 {
			w.firstBad = err
		}
		w.badRecords++
		return nil
	case isBad:
		return diag.Damaged(err)
	}
	w.ended = true
	switch {
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is no proper end
		return nil
	case errors.Is(err, ErrCutOff):
		w.in.Table.WarnOfDamage(err.Error(), "what came before is used")
		return nil
	}
	return w.in.Forgive(err)
}

// ready returns how many records can be run now.
func (w *window) ready() int {
	if w.ended {
		return len(w.records)
	}
	return len(w.records) - lookAhead
}

// advance drops the records that were ready, and reads more.
func (w *window) advance() error {
	w.records = append(w.records[:0], w.records[w.ready():]...)
	return w.fill()
}

func (w *window) warnOfBadRecords() {
	if w.badRecords > 0 {
		fault := fmt.Sprintf("%s did not parse, first %v", words.Count(w.badRecords, "record"), w.firstBad)
		w.in.Table.WarnOfDamage(fault, "those were passed over")
	}
}
