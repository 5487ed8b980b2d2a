package firmware_test

import (
	"testing"

	"emutrace/pipeline/internal/stack/stacktest"
)

func TestAResetEndsAllCalls(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		reset cpu=1 address=boot                      |
		boot call target=main sp-known sp=0x9000      | +boot
		main sp-known sp=0x9000                       | +main
		timer exception-return sp-replaced sp=0x9000  | +timer
		blink sp-known sp=0x5000                      | -timer 2:+blink
		boot call target=main sp-known sp=0x9000      | -main -boot 2:-blink +boot`)
}

func TestACallAcrossTrustZoneIsACall(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=cortex-m           |
		main call target=gateway sp=0x9000          | +main
		gateway+4 branch target=secure sp=0x3000    | +gateway
		secure return sp=0x3000                     | +secure
		main+4 sp=0x9000                            | -secure -gateway`)
}

func TestAStreamThatStartsInsideCallsGetsItsOuterFrames(t *testing.T) {
	table, frames := stacktest.Frames(t, `
		start guest=firmware set=riscv32
		leaf+8 return sp=0x8f00
		middle+20 return sp=0x8f80
		main+12 sp=0x9000`)
	if want := "+main +middle +leaf -leaf -middle -main"; frames != want {
		t.Errorf("got %s", frames)
	}
	wantThreads(t, table, "app")
}

func TestWhatCortexMSavesCountsOnTheTasksStack(t *testing.T) {
	const (
		usesFPU      = "bytes=30ee200a"                               // vadd.f32
		savesR4ToR11 = "size=8 instructions=2 bytes=eff3098020e9f00f" // mrs r0, psp; stmdb r0!, {r4-r11}
	)
	for name, c := range map[string]struct {
		task, handler string
		want          uint64
	}{
		"an exception":       {"", "", 32},
		"with the FPU":       {usesFPU, "", 104},
		"a switch":           {"", savesR4ToR11, 64},
		"a switch, with FPU": {usesFPU, savesR4ToR11, 136},
	} {
		table, _ := stacktest.Frames(t, `
			start guest=firmware set=cortex-m
			handler address=pendsv
			main sp-known sp=0x9000
			pendsv return sp-known sp=0x8fe0
			blink `+c.task+` sp-known sp=0x5000
			pendsv `+c.handler+` sp-known sp=0x8fe0`)
		if got := table.StackUse(1).Bytes; got != c.want {
			t.Errorf("%s: got %d bytes, want %d", name, got, c.want)
		}
	}
}

func TestHandlersHaveAStackFigureOfTheirOwn(t *testing.T) {
	table, _ := stacktest.Frames(t, `
		start guest=firmware set=riscv32
		main sp-known sp=0x9000
		timer sp-replaced sp=0x9000
		timer+4 call target=count sp-known sp=0x2000
		count sp-known sp-lowest=-48 sp=0x2000`)
	if got := table.HandlerStackUse(); len(got) != 1 || got[0].Bytes != 48 {
		t.Errorf("got %+v", got)
	}
	if got := table.StackUse(0).Bytes; got != 0 {
		t.Errorf("the interrupted stack has %d bytes", got)
	}
}

func TestAnInterruptStraightAfterMretIsANewOne(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32 single-steps  |
		handler address=vectors+28                     |
		main sp-known sp=0x9000                        | +main
		vectors+28 exception-return sp=0x9000          | +vectors
		vectors+28 exception-return sp=0x9000          | -vectors +vectors
		main+4 sp=0x9000                               | -vectors`)
}

func TestALabelInsideARoutineIsNoFunction(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                                            |
		function file=/app from=0x800 start=0x800 name=copy                         |
		function file=/app from=0x810 start=0x810 name=again label routine=0x800    |
		main call target=0x10800                                                    | +main
		0x10800 branch target=0x10810                                               | +copy
		0x10810 return                                                              |
		main+4                                                                      | -copy`)
}
