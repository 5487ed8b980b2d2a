package firmware

import (
	"encoding/binary"
	"strings"
	"testing"

	"emutrace/pipeline/internal/callstack"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
	"emutrace/symbols"
)

// RISC-V instructions.
const (
	nop      = 0x00000013
	callNext = 0x100000ef // to 256 bytes on
	ret      = 0x00008067
	mret     = 0x30200073
	loadSP   = 0x00052103
	setSATP  = 0x18051073
)

// step runs one instruction. The functions a, b, c and so on have 256 bytes each, from address 0x100.
type step struct {
	address     uint64
	instruction uint32
	sp          uint64
}

// runSteps returns the events, each after its thread's letter, and the table.
func runSteps(t *testing.T, steps ...step) (string, *event.Table) {
	t.Helper()
	got := &eventtest.Validator{Table: new(event.Table)}
	b := NewBoard(got.Table, new(naming.Library), RISCV32, got)
	c := b.NewCore()
	for _, s := range steps {
		id := b.Define(isa.RISCV32, s.address, binary.LittleEndian.AppendUint32(nil, s.instruction))
		function := symbols.Function{Name: string(rune('a' - 1 + s.address>>8)), Start: s.address &^ 0xff, Sized: true}
		b.blocks[id].site = b.Locate(id, b.names.LocateAs(event.Native, "fw", function, s.address))
		batch := callstack.Batch{Start: b.Now, Steps: []callstack.Step{{Block: id}}}
		if s.sp != 0 {
			batch.SPs = []uint64{s.sp}
		}
		c.Run(batch, 1)
	}
	end := b.Now
	if err := b.Finish(); err != nil {
		t.Fatal(err)
	}
	var spelled []string
	for _, e := range got.Events {
		if e.Wall < end {
			spelled = append(spelled, string(rune('A'+e.Thread))+eventtest.Spell(got.Table, e))
		}
	}
	return strings.Join(spelled, " "), got.Table
}

func TestInterruptsAndTasks(t *testing.T) {
	for name, c := range map[string]struct {
		steps         []step
		want, warning string
	}{
		"a call waits for an interrupt": {
			steps: []step{{0x100, callNext, 0}, {0x800, mret, 0}, {0x200, ret, 0}, {0x104, nop, 0}},
			want:  "A+a A+h A-h A+b A-b",
		},
		"chained handlers": {
			steps: []step{{0x100, nop, 0}, {0x800, mret, 0}, {0x800, mret, 0}, {0x104, nop, 0}},
			want:  "A+a A+h A-h A+h A-h",
		},
		"two tasks at one address, on close stacks": {
			steps: []step{
				{0x100, nop, 0x9000}, {0x800, mret, 0x9000}, {0x200, nop, 0x5000}, {0x800, mret, 0x5000},
				{0x200, nop, 0x5020}, {0x800, mret, 0x5020}, {0x204, callNext, 0x5000}, {0x304, nop, 0x5000},
			},
			want: "A+a A+h A-h B+b B+h B-h C+b C+h C-h B+c",
		},
		"a return starts a task, and another comes back": {
			steps: []step{
				{0x100, callNext, 0x9000}, {0x200, loadSP, 0x9000}, {0x204, ret, 0x8c00},
				{0x300, loadSP, 0x8c00}, {0x304, ret, 0x9000}, {0x104, nop, 0x9000},
			},
			want: "A+a A+b B+c A-b",
		},
		"tasks with no stack pointer": {
			steps: []step{{0x100, nop, 0}, {0x800, mret, 0}, {0x240, nop, 0}},
			want:  "A+a A+h A-h B+b", warning: "tasks are merged",
		},
		"a page table alone": {steps: []step{{0x100, setSATP, 0}, {0x104, nop, 0}}, want: "A+a"},
		"a page table, and less privilege": {
			steps: []step{{0x100, setSATP, 0}, {0x104, mret, 0}, {0x140, nop, 0}},
			want:  "A+a", warning: "MMU",
		},
	} {
		got, table := runSteps(t, c.steps...)
		warnings := strings.Join(table.Warnings(), "; ")
		if got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %q and warnings %q, want %q and %q", name, got, warnings, c.want, c.warning)
		}
	}
}

func TestTaskNameIsFoundInItsRecord(t *testing.T) {
	pointers := func(count int) string { return strings.Repeat("AB\x00\x20", count) }
	for _, c := range []struct {
		offset       int
		record, want string
	}{
		{8, pointers(2) + "R\x00", "R"},
		{0, pointers(13) + "R\x00\x00\x00", "R"},
		{0, pointers(20) + "Tmr Svc\x00", "Tmr Svc"},
		{8, pointers(2) + "unended", ""},
		{400, pointers(2), ""},
	} {
		rtos := FreeRTOS{wordSize: 4, nameOffset: c.offset}
		if got := rtos.nameIn([]byte(c.record)); got != c.want {
			t.Errorf("%q at %d: got %q, want %q", c.record, c.offset, got, c.want)
		}
	}
}
