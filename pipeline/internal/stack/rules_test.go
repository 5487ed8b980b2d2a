package stack_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/event/eventtest"
	"emutrace/pipeline/internal/stack/stacktest"
)

func TestATailCallEndsWithItsCaller(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64  |
		main call target=f               | +main
		f branch target=g                | +f
		g return                         | +g
		main+4                           | -g -f`)
}

func TestALongJumpLandsInTheFrameOfItsStackPointer(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64  |
		main call target=f sp=0x9000     | +main
		f call target=f sp=0x8f00        | +f
		f call target=f sp=0x8e00        | +f
		f call target=longjmp sp=0x8d00  | +f
		longjmp return sp=0x8c00         | +longjmp
		f+64 sp=0x8e00                   | !longjmp !f !f`)
}

func TestFibersAreThreadsOfTheirOwn(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=process set=riscv64       |
		main call target=swap sp=0x900000     | +main
		swap return sp=0x8fff00 sp-replaced   | +swap
		fiber call target=work sp=0x5000      | 2:+fiber
		work call target=swap sp=0x4f00       | 2:+work
		swap return sp=0x4e00                 | 2:+swap
		main+4 call target=swap sp=0x8fff00   | -swap
		swap return sp=0x8fff00               | +swap
		work+4 return sp=0x4e00               | 2:-swap
		fiber+4 return sp=0x4f00              | 2:-work
		finish jump sp=0x5000                 | 2:-fiber 2:+finish
		main+64 call target=swap sp=0x8fff00  | -swap
		swap return sp=0x8fff00               | +swap
		second sp=0x5000                      | 2:-finish 3:+second`)
	if name := v.Table.Thread(1).Name; name != "fiber" {
		t.Errorf("the fiber is called %q", name)
	}
}

func TestAChildThatIsGivenAStackIsOneThread(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64      |
		main call target=spawn sp=0x9000     | +main
		spawn traps sp=0x8f00                | +spawn
		new-space space=2 value=1            |
		fork cpu=1 space=2 value=2           | 2:+main 2:+spawn
		steps cpu=2                          |
		spawn+4 call target=child sp=0x70000 |
		child call target=work sp=0x70000    | 2:+child
		work return sp=0x6ff00               | 2:+work
		child+4 sp=0x6ff00                   | 2:-work`)
}

func TestAChildBeginsWithItsParentsCalls(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=process set=riscv64   |
		main call target=spawn sp=0x9000  | +main
		spawn traps sp=0x8f00             | +spawn
		new-space space=2 value=1         |
		fork cpu=1 space=2 value=2        | 2:+main 2:+spawn
		steps cpu=2                       |
		spawn+4 return sp=0x8f00          |
		main+4 sp=0x8f00                  | 2:-spawn
		blame cpu=2                       |
		died space=2 text=SIGSEGV         |
		exit cpu=2                        | 2:-main`)
	const want = "a forked process died of SIGSEGV in main, on thread 2 of process 2"
	if got := v.Table.Outcome.Ending().Caveats; len(got) != 1 || !strings.HasPrefix(got[0].Text, want) {
		t.Errorf("got %v", got)
	}
}

func TestABlockThatFaultsIsCountedAsFarAsItRan(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=process set=riscv64                        |
		main call target=f sp=0x9000                           | +main
		f call target=g size=16 instructions=4 sp=0x8f00 open  | +f
		cut cpu=1 at=f+4                                       |
		blame cpu=1                                            |
		died space=1 text=SIGSEGV                              |`)
	if reason := v.Table.Outcome.Ending().Reason; v.Table.End != 3 || !strings.Contains(reason, "SIGSEGV in f") {
		t.Errorf("it ends at %d: %s", v.Table.End, reason)
	}
}

func TestALoopThatRepeatsTakesItsWholeTime(t *testing.T) {
	for laps, lap := range map[uint64]string{
		1 << 40: "main+4 branch target=main+4 time=10",
		3:       "main+4 call target=f time=10\nf return time=11\nmain+8 branch target=main+4 time=12",
	} {
		v := &eventtest.Validator{Table: new(event.Table)}
		script := fmt.Sprintf("start guest=process\nmain time=0\nsteps cpu=1 repeats=%d period=5\n%s\n", laps-1, lap)
		err := stacktest.Run(v.Table, script, v)
		if want := 10 + 5*(laps-1) + uint64(strings.Count(lap, "\n")); err != nil || v.Table.End != want {
			t.Errorf("%d laps end at %d, not %d: %v", laps, v.Table.End, want, err)
		}
	}
}

func TestMoreStacksThanATraceHoldsShareThreads(t *testing.T) {
	const fibers = math.MaxInt16
	var script strings.Builder
	script.WriteString("start guest=process set=riscv64\nmain jump sp=0x10\n")
	for i := range fibers {
		fmt.Fprintf(&script, "fiber call target=swap sp=%d\nswap jump sp=%d\n", (i+1)<<20, (i+1)<<20-16)
	}
	fmt.Fprintf(&script, "fiber+4 sp=%d\n", 1<<20-16)
	v := &eventtest.Validator{Table: new(event.Table)}
	err := stacktest.Run(v.Table, script.String(), v)
	caveats := v.Table.Outcome.Ending().Caveats
	if err != nil || len(v.Table.Threads()) >= fibers || len(caveats) != 1 || caveats[0].Kind != ending.Guessed {
		t.Errorf("got %d threads, %v and %v", len(v.Table.Threads()), caveats, err)
	}
}

func TestAStreamThatBreaksItsPromisesIsRefused(t *testing.T) {
	for records, want := range map[string]string{
		"7":                             "block 7 runs, but was never defined",
		"steps cpu=9\nmain":             "CPU 9 has not begun",
		"begin cpu=1 space=1":           "CPU 1 cannot begin",
		"map space=5":                   "there is no space 5",
		"start":                         "one start record",
		"main time=9\nmain time=8":      "the time goes from 9 to 8",
		"main\nblock id=1 space=1":      "block 1 is defined twice",
		"declare thread=3":              "declared out of turn",
		"switch cpu=1 space=1 thread=1": "thread 1 has not been declared",
		"steps cpu=1 repeats=2\nmain":   "only those can repeat",
		"main colour=red":               `it has no field "colour"`,
	} {
		err := stacktest.Run(new(event.Table), "start guest=process\n"+records, event.Discard{})
		if !diag.IsDamage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", records, err)
		}
	}
}

func TestAJumpTableInALargeFrameStartsNoThread(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64   |
		main call target=big sp=0x900000  | +main
		big jump sp=0x900000              | +big
		big+64 call target=f sp=0x8c0000  |
		f return sp=0x8c0000              | +f
		big+68 return sp=0x8c0000         | -f
		main+4 sp=0x900000                | -big`)
}

func TestHandlersThatJumpToEachOtherAreSiblings(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64  |
		main call target=run             | +main
		run jump                         | +run
		load jump                        | +load
		add jump                         | +add
		load jump                        | -add -load +load
		store jump                       | -load +store
		add return                       | -store +add
		main+4                           | -add -run`)
}

func TestARetpolineOpensNoFrame(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=x86-64                  |
		function file=/app from=4096 start=4096 name=thunk |
		main call target=0x11000 sp=0x9008              | +main
		0x11000 call target=0x1100c sp=0x9000           | +thunk
		0x1100c return sp=0x8ff8                        |
		f return sp=0x9000                              | +f
		main+4 sp=0x9008                                | -f -thunk`)
}
