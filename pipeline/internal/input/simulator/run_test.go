package simulator

import (
	"context"
	"flag"
	"io"
	"os"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/input"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/stack/stacktest"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "600")
	os.Exit(m.Run())
}

// listed is a parser whose records are given.
type listed struct {
	records []Record
	facts   Facts
}

func (l listed) Read(records []Record) ([]Record, error) {
	return append(records, l.records...), io.EOF
}
func (l listed) Facts() Facts { return l.facts }

func replay(set isa.Set, unit event.Unit, records ...Record) (*eventtest.Validator, error) {
	library, err := symbolize.Open(context.Background(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		return nil, err
	}
	defer library.Close()
	got := &eventtest.Validator{Table: new(event.Table)}
	parser := listed{records, Facts{Unit: unit, Processor: set, KnowsProcessor: true}}
	parse := func(in *input.Input, _ io.Reader, sink execution.Sink) error { return readRecords(in, parser, sink) }
	return got, stacktest.Rebuild(&input.Input{Library: library, Table: got.Table}, "", parse, got)
}

// Some RISC-V instructions.
const (
	nop         = 0x00000013
	callPointer = 0x000780e7
	ret         = 0x00008067
	mret        = 0x30200073
)

func at(address uint64, value uint32) Record { return Record{Address: address, Value: value, Size: 4} }

func TestAnInterruptAfterAnIndirectCallBelongsToItsTarget(t *testing.T) {
	got, err := replay(isa.RISCV32, "", Record{Kind: Vector, Address: 0x800},
		at(0x100, callPointer), at(0x800, nop), at(0x804, mret), at(0x200, ret), at(0x104, nop))
	if err != nil {
		t.Fatal(err)
	}
	var entered []uint64
	for _, e := range got.Events {
		if e.Action == event.Enter {
			entered = append(entered, got.Table.Method(e.Method).Origin.Offset)
		}
	}
	if len(entered) != 3 || entered[1] != 0x200 || entered[2] != 0x800 {
		t.Errorf("the calls began at %#x", entered)
	}
}

func TestAClockThatStandsStillGivesWayToInstructions(t *testing.T) {
	for perTick, want := range map[uint64]event.Unit{2: event.Cycles, 100: event.Instructions} {
		var records []Record
		for i := range uint64(1000) {
			records = append(records, Record{Address: 4 * i, Time: i / perTick, Value: nop, Size: 4})
		}
		got, err := replay(isa.RISCV32, event.Cycles, records...)
		if err != nil || got.Table.Unit != want {
			t.Errorf("with %d instructions a tick, the unit is %s and the error %v", perTick, got.Table.Unit, err)
		}
	}
}

func TestAnyRecordsGiveABalancedStream(t *testing.T) {
	encodings := map[isa.Set][]uint32{
		// Also: addi sp, mv sp, jr, j, beq, sw to the stack.
		isa.RISCV32: {nop, callPointer, ret, mret, 0xff010113, 0x00050113, 0x00078067, 0x0080006f, 0x00000463, 0x00112023},
		// bl, push, pop with pc, ldr pc, msr psp, b, nop.
		isa.CortexM: {0xf000f802, 0xe92d4010, 0xe8bd8010, 0xf8d0f000, 0xf3808809, 0xf000b802, 0xf3af8000},
	}
	rapid.Check(t, func(t *rapid.T) {
		set := rapid.SampledFrom([]isa.Set{isa.RISCV32, isa.CortexM}).Draw(t, "set")
		kinds := []RecordKind{Instruction, Instruction, Instruction, Instruction, Instruction, Exception, Vector, Repeat}
		if rapid.Bool().Draw(t, "has stack pointers") {
			kinds = append(kinds, StackPointer, StackPointer, SelectStack, Access)
		}
		record := rapid.Custom(func(t *rapid.T) Record {
			return Record{
				Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Address: 4 * rapid.Uint64Range(0, 12).Draw(t, "address"),
				Value: rapid.SampledFrom(encodings[set]).Draw(t, "value"), Size: 4,
				Time: rapid.Uint64Range(0, 99).Draw(t, "time"), Core: rapid.Uint16Range(0, 7).Draw(t, "core") / 7,
				Bank: Bank(rapid.IntRange(0, 2).Draw(t, "bank")),
			}
		})
		records := append(rapid.SliceOfN(record, 30, 120).Draw(t, "records"), at(0, encodings[set][0]))
		if _, err := replay(set, rapid.SampledFrom([]event.Unit{"", event.Cycles}).Draw(t, "unit"), records...); err != nil {
			t.Fatal(err)
		}
	})
}
