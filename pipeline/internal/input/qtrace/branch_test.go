package qtrace

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
)

func TestCallAndReturn(t *testing.T) {
	check(t, `
		main    nop bl  | +main
		leaf    ret     | +leaf
		leaf+4  ret     |
		main+8  bl      | -leaf
		main+12 ret     |`)
}

func TestTailCallNestsAndReturnsWithItsCaller(t *testing.T) {
	check(t, `
		main      bl  | +main
		first     b   | +first
		first+252 b   |
		second    b   | +second
		second    ret |
		main+4    nop | -second -first`)
}

func TestTailCallLoopStaysShallowAndKeepsItsCallers(t *testing.T) {
	s, _ := parseScript(t, "main bl\n"+strings.Repeat("ping b\npong b\n", 1000)+"main+4 nop")
	got := s.rebuild(t)
	var stack []string
	calls, deepest := map[string]int{}, 0
	for _, e := range got.Events {
		if e.Action != event.Enter {
			stack = stack[:len(stack)-1]
			continue
		}
		stack = append(stack, got.Table.Method(e.Method).Name)
		calls[strings.Join(stack[max(len(stack)-2, 0):], ">")]++
		deepest = max(deepest, len(stack))
	}
	if calls["ping>pong"] != 1000 || calls["pong>ping"] != 999 || deepest > 66 {
		t.Errorf("calls %v, depth %d", calls, deepest)
	}
}

func TestLongjmp(t *testing.T) {
	check(t, `
		main    bl  | +main
		setjmp  ret | +setjmp
		main+4  bl  | -setjmp
		dive    bl  | +dive
		dive    bl  | +dive
		longjmp ret | +longjmp
		main+4  nop | !longjmp !dive !dive`)
}

func TestTracingBeginsMidStack(t *testing.T) {
	check(t, `
		inner+8  ret | +inner
		outer+16 bl  | -inner +outer
		leaf     nop | +leaf`)
}

func TestVeneerIsReplacedByItsTarget(t *testing.T) {
	check(t, `
		main          bl  | +main
		__far_veneer  bx  | +__far_veneer
		far           ret | -__far_veneer +far
		main+4        nop | -far`)
}

func TestCodeWithNoSymbolIsNamedWhereItWasEntered(t *testing.T) {
	check(t, `
		main    bl  | +main
		anon+8  bl  | +0x208
		anon+64 b   | +0x240
		anon+96 ret |
		anon+12 ret | -0x240
		main+4  nop | -0x208`)
}

func TestThumbBLSplitByAPageEnd(t *testing.T) {
	check(t, `
		main   t.nop t.bl1 | +main
		main+4 t.bl2       |
		fib    t.bl1 t.bl2 | +fib
		fib    b           | +fib
		fib+32 ret         |
		fib+4  ret         | -fib
		main+6 t.nop       | -fib`)
}

func TestCallThroughARegisterSplitFromItsLink(t *testing.T) {
	check(t, `
		fib   nop link | +fib
		fib+8 bx       |
		fib   ret      | +fib
		fib+12 nop     | -fib`)
}

func TestLongLoopIsSkippedUpToEachRecord(t *testing.T) {
	s, _ := parseScript(t, "main bl\nspin b\nspin+8 b\nenter tick\nspin+12 ret\nmain+4 nop")
	const laps, period = 40_000_000_000, 20
	const length = laps * period
	s.runs[1].Repeats, s.runs[1].Stride = laps, period
	s.runs[2].Repeats, s.runs[2].Stride = laps, period
	s.methods[0].Time += length / 2
	s.runs[3].Start += length
	s.runs[4].Start += length
	s.time += length
	const want = "7 1 0 +main; 7 11 10 +spin; 7 400000000031 400000000030 -spin; 7 400000000031 400000000030 +tick"
	if got := s.rebuild(t).Text(); !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}
