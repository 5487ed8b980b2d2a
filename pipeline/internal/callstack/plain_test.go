package callstack

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/isa"
)

// walk turns choices into the steps of a program that mostly calls and returns, and now and then does anything.
func walk(choices []int, withSPs bool) (steps []testStep) {
	var open []testStep
	at := testStep{sp: 0x10000}
	for _, choice := range choices {
		next := testStep{address: uint64(choice/16%4) * 0x100, sp: at.sp}
		switch kind := choice % 16; {
		case kind < 6:
			at.ending = isa.Call
			next.sp -= 16
			open = append(open, testStep{address: at.address + 4, sp: next.sp})
		case kind < 11 && len(open) > 0:
			at.ending = isa.Return
			next, open = open[len(open)-1], open[:len(open)-1]
		case kind == 11:
			at.ending = isa.Jump
			next.address += uint64(choice/64%2) * 0x40
		case kind < 14:
			at.ending = isa.Branch
			next.address = at.address&^0xff + 0x40
		default:
			at.ending = []isa.Ending{isa.Jump, isa.Return, isa.Call, isa.Branch}[choice/64%4]
			next.address += uint64(kind-14) * 0x44
		}
		steps = append(steps, at)
		if !withSPs {
			steps[len(steps)-1].sp = 0
		}
		at = next
	}
	return steps
}

func TestTheFastPathEqualsThePlainRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		withSPs := rapid.Bool().Draw(t, "with stack pointers")
		withLines := rapid.Bool().Draw(t, "with source lines")
		steps := walk(rapid.SliceOfN(rapid.IntRange(0, 255), 200, 400).Draw(t, "choices"), withSPs)
		java := rapid.SliceOfN(rapid.IntRange(0, 4), 20, 20).Draw(t, "Java records")
		run := func(stepByStep bool) *eventtest.Validator {
			r := newFiberRig()
			r.stepByStep = stepByStep
			r.got.Table.WantsRuns = withLines
			method, _ := r.got.Table.AddMethod(event.Method{})
			ids := map[testStep]BlockID{}
			for i, part := range slices.Collect(slices.Chunk(steps, 20)) {
				batch := Batch{Start: r.Now + 1}
				for delay, s := range part {
					key := testStep{address: s.address, ending: s.ending}
					if ids[key] == NoBlock {
						ids[key] = r.block(s.address, s.ending)
						if withLines && s.address >= 0x100 {
							r.blocks[ids[key]].site.code = r.got.Table.AddCode(event.Code{Instructions: make([]event.Instruction, 1)})
							r.hasCode = true
						}
					}
					batch.Steps = append(batch.Steps, Step{ids[key], uint32(delay)})
					batch.SPs = append(batch.SPs, s.sp)
				}
				r.Run(&batch, NoDeadline)
				switch {
				case withSPs:
				case java[i] < 2:
					r.Running().EnterJava(method, java[i] == 1)
				case java[i] < 4:
					r.Running().ExitJava([]event.MethodID{method, AnyNativeMethod}[java[i]-2], event.Exit)
				}
			}
			if err := r.Finish(); err != nil {
				t.Fatal(err)
			}
			return r.got
		}
		if fast, plain := run(false), run(true); !slices.Equal(fast.Events, plain.Events) {
			t.Fatalf("the fast path gave %s\nthe rules gave     %s", fast.Text(), plain.Text())
		}
	})
}
