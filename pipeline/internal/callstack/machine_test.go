package callstack

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/isa"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

// rig is a machine with one thread. Its functions a, b, c and so on have 256 bytes each, from address 0.
type rig struct {
	*Machine
	got       *eventtest.Validator
	functions map[uint64]*event.Function
}

func newRig() *rig {
	r := &rig{got: &eventtest.Validator{Table: new(event.Table)}, functions: map[uint64]*event.Function{}}
	r.Machine = New(r.got.Table, r, nil, r.got)
	r.Switch(r.NewThread(event.Thread{PID: 1}))
	return r
}

func (r *rig) Native(at event.Location, _ bool) (event.MethodID, error) {
	return r.got.Table.AddMethod(event.Method{Label: event.Label{Name: at.Name}, Kind: event.Native})
}

// block defines one instruction of 4 bytes.
func (r *rig) block(address uint64, ending isa.Ending) BlockID {
	n := address / 0x100
	if r.functions[n] == nil {
		r.functions[n] = &event.Function{ID: uint32(n + 1), Name: string(rune('a' + n)), Start: n * 0x100, Sized: true}
	}
	id := r.Define(isa.NewBlock(address, 4, ending))
	r.Locate(id, event.Location{Function: r.functions[n], Offset: address})
	return id
}

type testStep struct {
	address uint64
	ending  isa.Ending
	sp      uint64
}

// frames runs steps, and spells the events that come before the end.
func frames(t *testing.T, steps ...testStep) string {
	t.Helper()
	r := newRig()
	var batch Batch
	for i, s := range steps {
		batch.Steps = append(batch.Steps, Step{r.block(s.address, s.ending), uint32(i)})
		batch.SPs = append(batch.SPs, s.sp)
	}
	r.Run(&batch, NoDeadline)
	if err := r.Finish(); err != nil {
		t.Fatal(err)
	}
	var spelled []string
	for _, e := range r.got.Events {
		if e.Rule != byEndOfTrace {
			spelled = append(spelled, eventtest.Spell(r.got.Table, e))
		}
	}
	return strings.Join(spelled, " ")
}

func TestAddressZeroIsNoReturnAddressOfAFrameThatHasNone(t *testing.T) {
	got := frames(t, testStep{0x100, isa.Call, 0}, testStep{0x200, isa.Return, 0}, testStep{0, isa.FallThrough, 0})
	if want := "+b +c +a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStackPointerTellsTheLevelsOfARecursionApart(t *testing.T) {
	recursion := []testStep{{0, isa.Call, 900}, {0, isa.Call, 800}, {0, isa.Call, 700}, {0x100, isa.Return, 600}}
	for name, c := range map[string]struct {
		landing testStep
		want    string
	}{
		"an ordinary return":              {testStep{4, isa.Branch, 600}, "-b"},
		"a jump to a return address":      {testStep{4, isa.Branch, 800}, "!b !a !a"},
		"a jump into the function's body": {testStep{0x40, isa.Branch, 700}, "!b !a"},
	} {
		if got := frames(t, append(recursion, c.landing)...); got != "+a +a +a +b "+c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRepeatingALoopEqualsRunningIt(t *testing.T) {
	randomStep := rapid.Custom(func(t *rapid.T) testStep {
		endings := []isa.Ending{isa.Branch, isa.Branch, isa.Branch, isa.FallThrough, isa.Jump, isa.Call, isa.Return}
		addresses := []uint64{0, 4, 8, 12, 16, 0x100, 0x104}
		return testStep{
			rapid.SampledFrom(addresses).Draw(t, "address"), rapid.SampledFrom(endings).Draw(t, "ending"), 0,
		}
	})
	repeated := 0
	rapid.Check(t, func(t *rapid.T) {
		loops := rapid.SliceOfN(rapid.SliceOfN(randomStep, 1, 3), 1, 10).Draw(t, "loops")
		laps := rapid.Uint64Range(2, 9).Draw(t, "laps")
		run := func(mayRepeat bool) *eventtest.Validator {
			r := newRig()
			for _, loop := range loops {
				var lap []Step
				for i, s := range loop {
					lap = append(lap, Step{r.block(s.address, s.ending), uint32(i)})
				}
				for left := laps; left > 0; left-- {
					r.Run(&Batch{Start: r.Now + 1, Steps: lap}, NoDeadline)
					if mayRepeat && r.Repeat(lap, left-1, uint64(len(lap))) {
						repeated++
						break
					}
				}
			}
			if err := r.Finish(); err != nil {
				t.Fatal(err)
			}
			return r.got
		}
		if fast, plain := run(true), run(false); !slices.Equal(fast.Events, plain.Events) {
			t.Fatalf("repeating gave %s\nrunning gave   %s", fast.Text(), plain.Text())
		}
	})
	if repeated < 20 {
		t.Errorf("only %d loops were repeated at once", repeated)
	}
}
