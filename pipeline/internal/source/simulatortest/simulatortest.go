// Package simulatortest has the checks that the tests of the simulators' parsers share.
package simulatortest

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"emutrace/pipeline/internal/source/simulator"
)

// NewParser is that of a [simulator.Format].
type NewParser = func(io.Reader) simulator.Parser

// Case is a trace and what it holds.
type Case struct {
	Name, Trace string
	// Want has the records, parted by ", ", and then "error: " with the start of any error.
	Want string
}

// Check parses each case.
func Check(t *testing.T, newParser NewParser, cases []Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got := describe(newParser(strings.NewReader(c.Trace)))
			if got != c.Want && (!strings.Contains(c.Want, "error: ") || !strings.HasPrefix(got, c.Want)) {
				t.Errorf("got  %s\nwant %s", got, c.Want)
			}
		})
	}
}

func describe(parser simulator.Parser) string {
	var records []simulator.Record
	var err error
	for err == nil {
		records, err = parser.Read(records)
	}
	var parts []string
	for _, record := range records {
		parts = append(parts, describeRecord(record))
	}
	if !errors.Is(err, io.EOF) {
		parts = append(parts, "error: "+err.Error())
	}
	return strings.Join(parts, ", ")
}

var kindNames = map[simulator.RecordKind]string{
	simulator.StackPointer: "sp ", simulator.Access: "access ", simulator.Exception: "exception ",
	simulator.Vector: "vector ", simulator.Repeat: "repeat ", simulator.SelectStack: "select ",
}

var setNames = map[simulator.Set]string{simulator.A32: " A32", simulator.Thumb: " Thumb", simulator.A64: " A64"}

func describeRecord(r simulator.Record) string {
	text := fmt.Sprintf("%s%x", kindNames[r.Kind], r.Address)
	if r.Size > 0 {
		text += fmt.Sprintf("=%0*x", 2*int(r.Size), r.Value)
	}
	if r.Bank != simulator.AnyBank {
		text += fmt.Sprintf(" of %d", r.Bank)
	}
	if r.Time > 0 {
		text += fmt.Sprintf(" at %d", r.Time)
	}
	if r.Core > 0 {
		text += fmt.Sprintf(" on %d", r.Core)
	}
	return text + setNames[r.Set]
}

// Fuzz checks that any input comes to an end, with records that keep their contract.
func Fuzz(f *testing.F, newParser NewParser, seeds []Case) {
	for _, seed := range seeds {
		f.Add(seed.Trace)
	}
	f.Fuzz(func(t *testing.T, trace string) {
		parser := newParser(strings.NewReader(trace))
		for range len(trace) + 2 {
			records, err := parser.Read(nil)
			for _, r := range records {
				if r.Core >= simulator.MaxCores || r.Size != 0 && r.Size != 2 && r.Size != 4 {
					t.Fatalf("a record is out of range: %+v", r)
				}
			}
			if _, goesOn := errors.AsType[*simulator.BadRecord](err); err != nil && !goesOn {
				return
			}
		}
		t.Fatal("the parser does not come to an end")
	})
}

// Benchmark parses lines that do not repeat. The format is given a count, a pc and a value.
func Benchmark(b *testing.B, newParser NewParser, format string) {
	random := rand.New(rand.NewPCG(1, 2))
	var trace strings.Builder
	for count := 0; trace.Len() < 8<<20; count++ {
		fmt.Fprintf(&trace, format, count, random.Uint32()&^1, random.Uint32()|3)
	}
	b.SetBytes(int64(trace.Len()))
	b.ReportAllocs()
	var records []simulator.Record
	for b.Loop() {
		parser := newParser(strings.NewReader(trace.String()))
		var err error
		for err == nil {
			records, err = parser.Read(records[:0])
		}
		if !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
}
