package simulator

// This file has the checks that the tests of the simulators' parsers share.

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// parserMaker is that of a [Format].
type parserMaker = func(io.Reader) Parser

// parserCase is a trace and what it holds.
type parserCase struct {
	Name, Trace string
	// Want has the records, parted by ", ", and then "error: " with the start of any error.
	Want string
}

// checkParser parses each case.
func checkParser(t *testing.T, newParser parserMaker, cases []parserCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got := describeAll(newParser(strings.NewReader(c.Trace)))
			if got != c.Want && (!strings.Contains(c.Want, "error: ") || !strings.HasPrefix(got, c.Want)) {
				t.Errorf("got  %s\nwant %s", got, c.Want)
			}
		})
	}
}

func describeAll(parser Parser) string {
	var records []Record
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

var kindNames = map[RecordKind]string{
	StackPointer: "sp ", Access: "access ", Exception: "exception ",
	Vector: "vector ", Repeat: "repeat ", SelectStack: "select ",
}

var setNames = map[Set]string{A32: " A32", Thumb: " Thumb", A64: " A64"}

func describeRecord(r Record) string {
	text := fmt.Sprintf("%s%x", kindNames[r.Kind], r.Address)
	if r.Size > 0 {
		text += fmt.Sprintf("=%0*x", 2*int(r.Size), r.Value)
	}
	if r.Bank != AnyBank {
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

// fuzzParser checks that any input comes to an end, with records that keep their contract.
func fuzzParser(f *testing.F, newParser parserMaker, seeds []parserCase) {
	for _, seed := range seeds {
		f.Add(seed.Trace)
	}
	f.Fuzz(func(t *testing.T, trace string) {
		parser := newParser(strings.NewReader(trace))
		for range len(trace) + 2 {
			records, err := parser.Read(nil)
			for _, r := range records {
				if r.Core >= MaxCores || r.Size != 0 && r.Size != 2 && r.Size != 4 {
					t.Fatalf("a record is out of range: %+v", r)
				}
			}
			if _, goesOn := errors.AsType[*BadRecord](err); err != nil && !goesOn {
				return
			}
		}
		t.Fatal("the parser does not come to an end")
	})
}

// benchmarkParser parses lines that do not repeat. The format is given a count, a pc and a value.
func benchmarkParser(b *testing.B, newParser parserMaker, format string) {
	random := rand.New(rand.NewPCG(1, 2))
	var trace strings.Builder
	for count := 0; trace.Len() < 8<<20; count++ {
		fmt.Fprintf(&trace, format, count, random.Uint32()&^1, random.Uint32()|3)
	}
	b.SetBytes(int64(trace.Len()))
	b.ReportAllocs()
	var records []Record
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
