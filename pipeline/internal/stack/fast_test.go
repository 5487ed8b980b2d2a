package stack_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/execution"
	"emutrace/pipeline/internal/filter"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/profile"
	"emutrace/pipeline/internal/stack"
	"emutrace/pipeline/internal/stack/android"
	"emutrace/pipeline/internal/stack/firmware"
	"emutrace/pipeline/internal/stack/process"
	"emutrace/pipeline/internal/symbolize"
	"emutrace/pipeline/option"
	"emutrace/symbols"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1500")
	os.Exit(m.Run())
}

// The program has a few functions of 256 bytes. One has no symbol, one is a stub, and one is watched by a guest.
const (
	programStart  = 0x10000
	functionBytes = 0x100
	functions     = 6
)

// Under Android, the third function is the kernel's, at this address.
const kernelFunction = 0xc0000000

// place returns where a trial's guest has an address of the program.
func (c trial) place(address uint64) uint64 {
	if offset := address - (programStart + 2*functionBytes); c.guest == execution.Android && offset < functionBytes {
		return kernelFunction + offset
	}
	return address
}

// step is a run of a block of 4 bytes.
type step struct {
	shape
	sp uint64
}

type shape struct {
	address, target uint64
	ending          isa.Ending
	lowest          int32
	replacesSP      bool
}

// walk turns choices into the steps of a program that mostly calls and returns, and now and then does anything.
func walk(choices []int) (steps []step) {
	var open []step
	at := step{shape{address: programStart}, 0x4000000}
	for _, choice := range choices {
		kind, function, variant := choice%16, uint64(choice/16%functions), choice/(16*functions)
		next := step{shape{address: programStart + function*functionBytes}, at.sp}
		isDirect := variant%2 == 0
		switch {
		case kind < 5:
			at.ending = isa.Call
			next.sp -= 16 * uint64(variant%3)
			open = append(open, step{shape{address: at.address + 4}, next.sp})
		case kind < 10 && len(open) > 0:
			at.ending = isa.Return
			next, open = open[len(open)-1], open[:len(open)-1]
			isDirect = false
		case kind == 11 && variant < 3 && len(steps) > 4:
			at.ending = isa.ExceptionReturn
			next.address = steps[len(steps)-1-variant].address
			isDirect = false
		case kind < 12:
			at.ending = []isa.Ending{isa.Branch, isa.Jump}[variant%2]
			next.address += uint64(variant/2%2) * 0x40
		case kind < 14:
			at.ending = []isa.Ending{isa.Branch, isa.Jump}[variant%2]
			at.lowest = -8 * int32(variant/2)
			at.replacesSP = variant == 10
			next.address = at.address&^0xff + []uint64{0x40, 0xfc}[variant/8]
		default:
			at.ending = []isa.Ending{isa.Jump, isa.Return, isa.Call, isa.Branch}[variant%4]
			next.address += []uint64{0, 4, 0x44}[variant%3]
			next.sp += []uint64{0, 0, 16, 0, 1 << 27}[variant%5] - []uint64{0, 0, 1024}[variant/4]
			at.replacesSP = variant%4 == 1
			isDirect = false
		}
		if kind == 13 && variant == 0 {
			next.address = at.address // as after a fault, if the block was cut
		}
		at.target = isa.NoAddress
		if isDirect {
			at.target = next.address
		}
		steps = append(steps, at)
		at = next
	}
	return steps
}

// trial is a random stream.
type trial struct {
	guest                      execution.Guest
	hasSPs, hasTimes, hasLines bool
	steps                      []step
	between                    []int // what happens after each batch
}

func newGuest(start *execution.Start, names *symbolize.Namer, table *event.Table) (stack.Guest, stack.Traits) {
	constructors := []func(*execution.Start, *symbolize.Namer, *event.Table) (stack.Guest, stack.Traits){
		execution.Process: process.New, execution.Firmware: firmware.New, execution.Android: android.New,
	}
	return constructors[start.Guest](start, names, table)
}

func (c trial) begin(out *execution.Builder) {
	out.Write(&execution.Start{Guest: c.guest, Set: isa.RISCV32})
	out.Note(execution.Note{Kind: execution.NewSpace, Space: 1})
	out.Map(1, symbols.Mapping{Start: programStart, End: 2 * programStart, Path: "/app"})
	for i, name := range [functions]string{"a", "b", "c", "runtime.asyncPreempt", "stub", ""} {
		start := uint64(i) * functionBytes
		f := symbols.Function{Name: name, Start: start, Sized: name != "", Stub: name == "stub"}
		out.Write(&execution.Function{File: "/app", From: start, Function: f})
	}
	if c.guest == execution.Android {
		f := symbols.Function{Name: "c", Start: kernelFunction, Sized: true}
		out.Write(&execution.Function{File: event.KernelFile, From: kernelFunction, Function: f})
		out.Note(execution.Note{Kind: execution.Declare, Thread: 1, Value: 1})
		out.Note(execution.Note{Kind: execution.Switch, CPU: 1, Space: 1, Thread: 1})
	} else {
		out.Note(execution.Note{Kind: execution.Begin, CPU: 1, Space: 1})
	}
}

// interrupt writes something other than steps.
func (c trial) interrupt(out *execution.Builder, choice int) {
	switch {
	case choice == 5:
		out.Note(execution.Note{Kind: execution.Handler, Address: programStart + 0x40})
	case c.guest == execution.Android && choice < 4:
		kind := []execution.NoteKind{execution.EnterMethod, execution.ExitMethod}[choice/2]
		out.Note(execution.Note{Kind: kind, Thread: 1, Space: 1, Address: programStart, Value: uint64(choice % 2)})
	case choice == 0:
		out.Write(&execution.Cut{CPU: 1, At: isa.NoAddress})
	case choice == 1 && c.guest == execution.Firmware:
		out.Write(&execution.Trap{CPU: 1, Resume: isa.NoAddress})
	case choice == 1:
		out.Note(execution.Note{Kind: execution.SignalReturn, CPU: 1})
	case choice == 2:
		out.Note(execution.Note{Kind: execution.Handler, Address: programStart + 2*functionBytes})
	}
}

func (c trial) events(t *rapid.T, isFast bool) *eventtest.Validator {
	v := &eventtest.Validator{Table: &event.Table{WantsRuns: c.hasLines}}
	c.run(t, stack.Config{Table: v.Table}, v, isFast)
	return v
}

// sums returns the trial's profile, or that of a focus, as text.
func (c trial) sums(t *rapid.T, focus []string, lends bool) string {
	config := stack.Config{Table: &event.Table{WantsRuns: c.hasLines}}
	b := profile.NewBuilder(config.Table)
	var sink event.Sink = b
	config.Lender = profile.Lending{Builder: b}
	if focus != nil {
		focused := filter.NewFocus(b, config.Table, focus, false)
		focused.MayMiss = true
		focused.LendFor(config.Lender)
		sink, config.Lender = focused, focused
	}
	if !lends {
		config.Lender = nil
	}
	c.run(t, config, sink, lends)
	text := fmt.Sprintln(b.Nodes, b.Called, b.Wall)
	for spent := range b.ByPosition() {
		text += fmt.Sprintln(spent.Node, spent.Offset, spent.Time)
	}
	for site := range b.CallSites() {
		text += fmt.Sprintln(site.Callee, site.Offset, site.Calls, site.Inclusive)
	}
	return text + fmt.Sprint(b.Lines())
}

func (c trial) run(t *rapid.T, config stack.Config, sink event.Sink, isFast bool) {
	library, err := symbolize.Open(t.Context(), option.Symbols{}, symbolize.Sharing{})
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	config.Names = symbolize.NewNamer(library, config.Table)
	config.NewGuest = newGuest
	engine := stack.New(t.Context(), config, sink)
	if !isFast {
		engine.TurnOffFastPath()
	}
	out := execution.NewBuilder(engine)
	c.begin(out)
	ids := map[shape]uint32{}
	for i, batch := range slices.Collect(slices.Chunk(c.steps, 20)) {
		steps := execution.Steps{CPU: 1, Start: 100 * uint64(i)}
		for n, s := range batch {
			if ids[s.shape] == 0 {
				b := execution.Block{Space: 1, Set: isa.RISCV32, Stack: isa.StackEffect{Lowest: s.lowest, Replaces: s.replacesSP}}
				b.Block = isa.NewBlock(c.place(s.address), 4, s.ending)
				b.Instructions = 4 >> (s.ending % 3)
				b.Target = c.place(s.target)
				out.Define(&b)
				ids[s.shape] = b.ID
				if c.hasLines && s.address >= programStart+functionBytes {
					engine.GiveLines(b.ID)
				}
			}
			steps.Blocks = append(steps.Blocks, ids[s.shape])
			if c.hasSPs {
				steps.SPs = append(steps.SPs, s.sp)
			}
			if c.hasTimes {
				steps.Delays = append(steps.Delays, uint32(3*n))
			}
		}
		out.Write(&steps)
		c.interrupt(out, c.between[i])
	}
	if err := engine.Close(); err != nil && !errors.Is(err, filter.ErrNoMatch) {
		t.Fatal(err)
	}
}

func TestTheFastPathEqualsTheReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Rapid draws small numbers most often, and all choices should be equally likely.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		draw := func(count, limit int) (choices []int) {
			for range count {
				choices = append(choices, random.IntN(limit))
			}
			return choices
		}
		c := trial{
			guest: execution.Guest(random.IntN(3)), hasTimes: random.IntN(2) == 0, hasLines: random.IntN(3) == 0,
			steps: walk(draw(rapid.IntRange(100, 400).Draw(t, "steps"), 16*functions*12)), between: draw(20, 6),
		}
		c.hasSPs = c.guest != execution.Android && random.IntN(3) > 0
		fast, reference := c.events(t, true), c.events(t, false)
		if got, want := fast.Events, reference.Events; !slices.Equal(got, want) {
			same := 0
			for same < min(len(got), len(want))-1 && got[same] == want[same] {
				same++
			}
			t.Fatalf("guest %d, stack pointers %t: the fast path gave %v, and the reference %v", c.guest, c.hasSPs, got[same],
				want[same])
		}
		focus := [][]string{nil, {"b"}, {"a", "c"}}[random.IntN(3)]
		if got, want := c.sums(t, focus, true), c.sums(t, focus, false); got != want {
			t.Fatalf("in the focus %v, cursors have summed\n%s\nand events\n%s", focus, got, want)
		}
		for id := range event.ThreadID(len(fast.Table.Threads())) {
			if got, want := fast.Table.StackUse(id), reference.Table.StackUse(id); !reflect.DeepEqual(got, want) {
				t.Fatalf("the fast path has a stack use of %v, and the reference of %v", got, want)
			}
		}
	})
}
