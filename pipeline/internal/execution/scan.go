package execution

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/isa"
	"emutrace/symbols/text"
)

// Scan reads the text form into a sink. A text that is written by hand needs no [End].
func Scan(in io.Reader, sink Sink) error {
	s := scanner{sink: sink, records: New(), steps: Steps{CPU: 1}, defined: map[string]uint32{}}
	for lines := text.NewReader(in); ; {
		line, err := lines.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is no proper end
			return s.flush()
		}
		if err == nil {
			err = s.scan(strings.TrimSpace(string(line)))
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lines.Number(), err)
		}
	}
}

// IsKeyword reports whether a record of the text form may begin with a word.
func IsKeyword(word string) bool {
	return slices.Contains(Kinds, word) || slices.Contains(noteNames, word)
}

type scanner struct {
	sink    Sink
	records []Record
	steps   Steps // those that have been read, and not yet written
	set     isa.Set
	// defined has the blocks that steps have spelled out, by their words.
	defined map[string]uint32
	lastID  uint32
}

var word = regexp.MustCompile(`#.*|([^\s=]+)(?:=("(?:[^"\\]|\\.)*"|\S*))?`)

func (s *scanner) scan(line string) error {
	var first string
	f := &fieldScanner{values: map[string]string{}}
	for _, match := range word.FindAllStringSubmatch(line, -1) {
		if first == "" {
			first = match[1]
		} else if match[1] != "" {
			f.values[match[1]] = cmp.Or(match[2], "yes")
		}
	}
	switch {
	case first == "" || line == TextHeading:
		return nil
	case first[0] >= '0' && first[0] <= '9':
		return s.scanStep(first, f)
	case slices.Contains(noteNames, first):
		f.values["kind"] = first
		first = "note"
	case !slices.Contains(Kinds, first):
		return diag.Damaged(fmt.Errorf("no record begins with %.40q", first))
	}
	if err := s.flush(); err != nil {
		return err
	}
	r := s.records[slices.Index(Kinds, first)]
	if first == "steps" {
		s.steps.Fields(f)
		return f.finish()
	}
	r.Fields(f)
	if err := f.finish(); err != nil {
		return err
	}
	switch r := r.(type) {
	case *Start:
		s.set = r.Set
	case *Block:
		s.lastID = max(s.lastID, r.ID)
	}
	return s.sink.Write(r)
}

// scanStep takes a block's id, or its address and then the fields that define it.
func (s *scanner) scanStep(first string, f *fieldScanner) error {
	const longestBatch = 1 << 12
	_, hasSP := f.values["sp"]
	_, hasTime := f.values["time"]
	sp, time := f.Number("sp", 0), f.Number("time", 0)
	var isOpen bool
	flag(f, "open", &isOpen)
	id, err := s.blockOf(first, f)
	if err != nil {
		return err
	}
	steps := &s.steps
	if last := len(steps.Blocks) - 1; last >= 0 {
		isAlike := hasSP == (steps.SPs != nil) && hasTime == (steps.Delays != nil)
		goesOnInTime := steps.Delays == nil ||
			time >= steps.Start+uint64(steps.Delays[last]) && time-steps.Start <= math.MaxInt32
		if !isAlike || !goesOnInTime || steps.IsOpen || last >= longestBatch && steps.Repeats == 0 {
			err = s.flush()
		}
	}
	if len(steps.Blocks) == 0 {
		steps.Start = time
	}
	steps.Blocks = append(steps.Blocks, id)
	steps.IsOpen = isOpen
	if hasSP {
		steps.SPs = append(steps.SPs, sp)
	}
	if hasTime {
		steps.Delays = append(steps.Delays, uint32(time-steps.Start))
	}
	return err
}

func (s *scanner) blockOf(first string, f *fieldScanner) (uint32, error) {
	if !strings.HasPrefix(first, "0x") {
		var id uint32
		f.values["block"] = first
		number(f, "block", &id)
		return id, f.finish()
	}
	spelling := fmt.Sprint(first, f.values)
	if id, isDefined := s.defined[spelling]; isDefined {
		return id, f.err
	}
	for _, name := range endingNames {
		if f.values[name] == "yes" {
			delete(f.values, name)
			f.values["ending"] = name
		}
	}
	usual := map[string]string{"address": first, "space": "1", "size": "4", "instructions": "1", "set": setNames[s.set]}
	maps.Copy(usual, f.values)
	f.values = usual
	var b Block
	b.Fields(f)
	if err := f.finish(); err != nil {
		return 0, err
	}
	s.lastID++
	b.ID = s.lastID
	s.defined[spelling] = b.ID
	// The steps before need not be written first, as nothing has been mapped since they were read.
	return b.ID, s.sink.Write(&b)
}

func (s *scanner) flush() error {
	if len(s.steps.Blocks) == 0 {
		return nil
	}
	err := s.sink.Write(&s.steps)
	s.steps = Steps{CPU: s.steps.CPU}
	return err
}

// fieldScanner gives each field that is missing its usual value.
type fieldScanner struct {
	values map[string]string // those that are yet to be taken
	err    error
}

func take[T uint64 | int64 | string | []byte | uint8](
	f *fieldScanner, name string, usual T, parse func(string) (T, error),
) T {
	spelled, isGiven := f.values[name]
	if !isGiven {
		return usual
	}
	delete(f.values, name)
	value, err := parse(spelled)
	if err != nil {
		f.Refuse(fmt.Errorf("%s cannot be %.40q", name, spelled))
		return usual
	}
	return value
}

func (f *fieldScanner) Number(name string, _ uint64) uint64 { return f.Address(name, 0, 0) }

func (f *fieldScanner) Time(name string, _ uint64) uint64 { return f.Address(name, 0, 0) }

func (f *fieldScanner) Signed(name string, _ int64) int64 {
	return take(f, name, 0, func(s string) (int64, error) { return strconv.ParseInt(s, 0, 64) })
}

func (f *fieldScanner) Address(name string, _, none uint64) uint64 {
	return take(f, name, none, func(s string) (uint64, error) { return strconv.ParseUint(s, 0, 64) })
}

func (f *fieldScanner) Text(name, _ string) string {
	return take(f, name, "", func(s string) (string, error) {
		if s[0] != '"' {
			return s, nil
		}
		return strconv.Unquote(s)
	})
}

func (f *fieldScanner) Bytes(name string, _ []byte) []byte {
	return take(f, name, nil, hex.DecodeString)
}

func (f *fieldScanner) Choice(name string, _ uint8, names []string) uint8 {
	return take(f, name, 0, func(s string) (uint8, error) {
		if !slices.Contains(names, s) {
			return 0, errors.ErrUnsupported
		}
		return uint8(slices.Index(names, s)), nil
	})
}

func (f *fieldScanner) Refuse(err error) { f.err = cmp.Or(f.err, diag.Damaged(err)) }

func (f *fieldScanner) finish() error {
	for _, name := range slices.Sorted(maps.Keys(f.values)) {
		f.Refuse(fmt.Errorf("it has no field %.40q", name))
	}
	return f.err
}
