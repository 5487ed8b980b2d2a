package callstack

import (
	"strconv"
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/isa"
)

// The functions of the rig, and the tops of three stacks.
const (
	a, b, c, d             = 0x000, 0x100, 0x200, 0x300
	mainSP, lowSP, lowerSP = 0x90000, 0x8000, 0x4000
)

func newFiberRig() *rig {
	r := newRig()
	fibers := r.NewFibers(func() event.Thread { return event.Thread{} })
	r.Switch(fibers.NewThread("main"))
	return r
}

func (r *rig) run(steps ...testStep) {
	batch := Batch{Start: r.Now + 1}
	for i, s := range steps {
		batch.Steps = append(batch.Steps, Step{r.block(s.address, s.ending), uint32(i)})
		batch.SPs = append(batch.SPs, s.sp)
	}
	r.Run(&batch, NoDeadline)
}

// byThread finishes the run, and spells the events before its end under their threads' ids and names.
func (r *rig) byThread(t *testing.T) string {
	t.Helper()
	if err := r.Finish(); err != nil {
		t.Fatal(err)
	}
	var spelled []string
	var last event.ThreadID
	for _, e := range r.got.Events {
		if e.Rule == byEndOfTrace {
			continue
		}
		if e.Thread != last {
			spelled = append(spelled, "["+strconv.Itoa(int(e.Thread))+" "+r.got.Table.Thread(e.Thread).Name+"]")
		}
		last = e.Thread
		spelled = append(spelled, eventtest.Spell(r.got.Table, e))
	}
	return strings.Join(spelled, " ")
}

func TestStackSwitches(t *testing.T) {
	// a calls the switching function d, which starts b on another stack. Then b calls d.
	start := []testStep{
		{a, isa.Call, mainSP}, {d, isa.Return, mainSP - 16}, {b, isa.Call, lowSP}, {d, isa.Return, lowSP - 16},
	}
	for name, situation := range map[string]struct {
		steps []testStep
		want  string
	}{
		"back to the parked call":               {[]testStep{{a + 4, isa.Branch, mainSP - 16}}, "[1 main] -d"},
		"to another place in the parked caller": {[]testStep{{a + 0x40, isa.Branch, mainSP - 16}}, "[1 main] -d"},
		"two fibers in one function differ by stack pointer": {
			[]testStep{{b, isa.Call, lowerSP}, {d, isa.Return, lowerSP - 16}, {b + 4, isa.Branch, lowSP - 16}},
			"[3 b] +b +d [2 b] -d",
		},
		"a new fiber in a dead one's memory": {
			[]testStep{{a + 4, isa.Call, mainSP - 16}, {d, isa.Return, mainSP - 16}, {c, isa.Branch, lowSP}},
			"[1 main] -d +d [2 b] -d -b [3 c] +c",
		},
		"a fiber's function returns": {
			[]testStep{{b + 4, isa.Return, lowSP - 16}, {c, isa.Branch, lowSP}}, "-d -b +c",
		},
		"a jump to a function's start on the same stack is a tail call": {
			[]testStep{{b + 4, isa.Jump, lowSP - 16}, {c, isa.Branch, lowSP}}, "-d +c",
		},
	} {
		r := newFiberRig()
		r.run(start...)
		r.run(situation.steps...)
		if got, want := r.byThread(t), "[1 main] +a +d [2 b] +b +d "+situation.want; got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

func TestAJumpTableInARecursionIsNoReturn(t *testing.T) {
	r := newFiberRig()
	r.run(testStep{a, isa.Call, 900}, testStep{a, isa.Branch, 800}, testStep{a + 8, isa.Jump, 700},
		testStep{a + 4, isa.Branch, 700})
	if got, want := r.byThread(t), "[1 main] +a +a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAColdPartThatRejoinsARecursionIsNoReturn(t *testing.T) {
	r := newFiberRig()
	r.block(b, isa.Branch)
	r.functions[b/0x100].Cold = true
	r.run(testStep{a, isa.Call, 900}, testStep{a, isa.Branch, 900}, testStep{a + 8, isa.Branch, 800},
		testStep{b, isa.Branch, 800}, testStep{a + 4, isa.Branch, 800})
	if got, want := r.byThread(t), "[1 main] +a +a +b -b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMoreLivingFibersThanThreadsStillResume(t *testing.T) {
	const fiberCount, stackSize = nearThreadLimit + 10, 4096
	r := newFiberRig()
	start, yield := r.block(b, isa.Call), r.block(d, isa.Return)
	for i := range uint64(fiberCount) {
		top := lowSP + i*stackSize
		r.Run(&Batch{Start: r.Now, Steps: []Step{{start, 1}, {yield, 2}}, SPs: []uint64{top, top - 16}}, NoDeadline)
	}
	r.run(testStep{b + 4, isa.Branch, lowSP + stackSize - 16})
	if got := r.Running().Backtrace(); got != "b" {
		t.Errorf("the oldest fiber resumed in %q", got)
	}
	if err := r.Finish(); err != nil {
		t.Fatal(err)
	}
	if warnings := r.got.Table.Warnings(); len(warnings) != 2 || !strings.Contains(warnings[1], "count twice") {
		t.Errorf("the warnings are %q", warnings)
	}
}
