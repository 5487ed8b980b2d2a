package firmware_test

import (
	"math"
	"slices"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/stack/stacktest"
)

func wantThreads(t *testing.T, table *event.Table, want ...string) {
	t.Helper()
	var got []string
	for _, thread := range table.Threads() {
		got = append(got, thread.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the threads %q, want %q", got, want)
	}
}

func TestAKernelNamesItsTaskAndGivesItsBounds(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                              |
		main call target=launch sp=0x9000                             | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5010 text=radio |
		launch exception-return sp-replaced sp=0x9000                 | +launch
		listen call target=f sp-known sp-change=-32 sp=0x5000         | 2:+listen
		f sp-known sp=0x4fe0                                          | 2:+f`)
	wantThreads(t, v.Table, "app", "radio")
	if use := v.Table.StackUse(1); use.Bytes != 48 || use.Size != 0x410 {
		t.Errorf("got %+v", use)
	}
}

func TestAStackWithNoKnownTopEndsAtItsTasksRecord(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                      |
		main call target=launch sp=0x9000                     | +main
		task cpu=1 address=0x5000 value=0x4c00 text=radio     |
		launch exception-return sp-replaced sp=0x9000         | +launch
		listen call target=f sp-known sp-change=-32 sp=0x5000 | 2:+listen
		f sp-known sp=0x4fe0                                  | 2:+f`)
	if use := v.Table.StackUse(1); use.Bytes != 32 || use.Size != 0x400 {
		t.Errorf("got %+v", use)
	}
}

func TestATaskThatMovesToASecondStackIsStillTheKernelsTask(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                              |
		main call target=launch sp=0x9000                             | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 text=radio |
		launch exception-return sp-replaced sp=0x9000                 | +launch
		listen traps sp-known sp=0x5000                               | 2:+listen
		trap cpu=1                                                    |
		gate exception-return sp-replaced sp=0x5000                   | 2:+gate
		service sp-known sp=0x700                                     | 2:-gate 2:+service`)
	wantThreads(t, v.Table, "app", "radio")
}

func TestADeletedTasksRecordIsUsedAgain(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                               |
		main sp-known sp=0x9000                                        | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 text=first  |
		timer exception-return sp-replaced sp=0x9000                   | +timer
		job sp-known sp=0x5000                                         | -timer 2:+job
		task cpu=1                                                     |
		timer exception-return sp-replaced sp=0x5000                   | 2:+timer
		main+4 sp-known sp=0x9000                                      | 2:-timer
		task cpu=1 address=0x300 value=0x5c00 other=0x6000 text=second |
		timer exception-return sp-replaced sp=0x9000                   | +timer
		other sp-known sp=0x6000                                       | 2:-job -timer 3:+other`)
	wantThreads(t, v.Table, "app", "first", "second")
}

func TestASignalToATaskStartsNoThread(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                         |
		main call target=work sp-known sp=0x9000                 | +main
		work sp-known sp-lowest=-256 sp=0x9000                   | +work
		timer exception-return sp-replaced sp=0x9000             | +timer
		deliver traps sp-known sp=0x8f80                         | -timer +deliver
		trap cpu=1                                               |
		restore exception-return sp-replaced sp=0x8f80           | +restore
		work+4 return sp-known sp=0x9000                         | -restore -deliver
		main+4 sp=0x9000                                         | -work`)
	wantThreads(t, v.Table, "app")
}

func TestAHandlerThatLeaksStackStartsNoThread(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                         |
		main call target=work sp-known sp=0x9000                 | +main
		work sp-known sp=0x9000                                  | +work
		timer exception-return sp-known sp-change=-16 sp-lowest=-16 sp=0x9000 | +timer
		work+4 sp-known sp=0x8ff0                                | -timer`)
	wantThreads(t, v.Table, "app")
}

func TestATaskGoesOnWhereASymbolBegins(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main sp-known sp=0x9000                       | +main
		timer exception-return sp-replaced sp=0x9000  | +timer
		blink call target=work sp-known sp=0x5000     | -timer 2:+blink
		timer exception-return sp-replaced sp=0x5000  | 2:+timer
		main+4 sp-known sp=0x9000                     | 2:-timer
		timer exception-return sp-replaced sp=0x9000  | +timer
		work sp-known sp=0x5000                       | -timer 2:+work`)
}

func TestASwitchReturnsToTheFunctionThatFollowsIt(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                              |
		main call target=swap sp=0x9000                               | +main
		swap size=256 instructions=64 return sp-replaced sp=0x9000    | +swap
		next sp-known sp=0x5000                                       | 2:+next`)
}

func TestTasksOfOneWrapperAreNamedWhereTheyDiffer(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main sp-known sp=0x9000                       | +main
		timer exception-return sp-replaced sp=0x9000  | +timer
		wrapper call sp-known sp=0x5000               | -timer 2:+wrapper
		left sp-known sp=0x5000                       | 2:+left
		timer exception-return sp-replaced sp=0x5000  | 2:+timer
		wrapper call sp-known sp=0x6000               | 2:-timer 3:+wrapper
		right sp-known sp=0x6000                      | 3:+right`)
	wantThreads(t, v.Table, "app", "left", "right")
}

const wfi = "bytes=73005010"

func TestAWaitInTheSchedulerIsNobodysWork(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                          |
		main call target=schedule sp=0x9000                       | +main
		schedule return sp-replaced sp=0x9000                     | +schedule
		blink call target=schedule+16 sp-known sp=0x5000          | 2:+blink
		schedule+16 sp-replaced sp=0x5000                         | 2:+schedule
		schedule+20 `+wfi+` sp-known sp=0x9000                    |
		sleep cpu=1 value=93                                      |
		schedule+24 return sp-replaced sp=0x9000                  |
		blink+4 sp-known sp=0x5000                                | 2:-schedule`)
	wantThreads(t, v.Table, "app", "blink")
	if got := v.Table.LoadPercent; math.Abs(got-6) > 1e-9 {
		t.Errorf("6 of 100 ticks are work, and the load is %v%%", got)
	}
}

func TestAnIdleTaskIsNoLoad(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main sp-known sp=0x9000                       | +main
		task cpu=1 address=0x300 text=IDLE            |
		timer exception-return sp-replaced sp=0x9000  | +timer
		spin instructions=6 size=24 sp=0x5000         | -timer 2:+spin`)
	if got := v.Table.LoadPercent; got != 25 {
		t.Errorf("got a load of %v%%", got)
	}
}

func TestSleepWithNoClockGivesNoLoad(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main sp-known sp=0x9000                       | +main
		task cpu=1 address=0x300 text=IDLE            |
		timer exception-return sp-replaced sp=0x9000  | +timer
		spin `+wfi+` sp=0x5000                        | -timer 2:+spin`)
	if got := v.Table.LoadPercent; got != 0 {
		t.Errorf("got a load of %v%%", got)
	}
}

func TestAHandlerEndsWhenItJumpsBackToAWaitingLoop(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32             |
		main call target=wait sp-known sp=0x9000     | +main
		wait branch target=wait sp-known sp=0x9000   | +wait
		timer branch target=wait sp-known sp=0x9000  | +timer
		wait branch target=wait sp-known sp=0x9000   | +wait
		timer branch target=wait sp-known sp=0x9000  | -wait -timer +timer`)
}
