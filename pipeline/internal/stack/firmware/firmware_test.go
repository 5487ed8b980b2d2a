package firmware_test

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/stack/stacktest"
)

func TestAnInterruptIsWhereTheLastBlockCannotLead(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32  |
		main call target=f                | +main
		entry exception-return            | +entry
		f return                          | -entry +f
		entry exception-return            | +entry
		entry exception-return            | -entry +entry
		main+4                            | -entry -f`)
}

func TestASimulatorsInterruptComesAfterTheBranch(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32 single-steps  |
		main call                                      | +main
		trap cpu=1 resume=f                            |
		entry exception-return                         | +f +entry
		f return                                       | -entry
		entry exception-return                         | -f +entry
		main+4                                         | -entry`)
}

func TestTasksAreToldByTheirStackPointers(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main call target=work sp-known sp=0x9000      | +main
		work sp-known sp=0x9000                       | +work
		timer exception-return sp-replaced sp=0x9000  | +timer
		task cpu=1 text=blinker                       |
		blink call target=work sp-known sp=0x5000     | -timer 2:+blink
		work sp-known sp=0x5000                       | 2:+work
		timer exception-return sp-replaced sp=0x5000  | 2:+timer
		work+4 return sp-known sp=0x9000              | 2:-timer
		main+4 sp-known sp=0x9000                     | -work
		timer exception-return sp-replaced sp=0x9000  | +timer
		work+4 return sp-known sp=0x5000              | -timer
		blink+4 sp=0x5000                             | 2:-work`)
	if name := v.Table.Thread(1).Name; name != "blinker" {
		t.Errorf("the task is called %q", name)
	}
}

func TestTasksThatGiveWayByACall(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32              |
		main call target=yield sp=0x9000              | +main
		yield return sp-replaced sp=0x9000            | +yield
		blink call target=yield sp=0x8f00             | 2:+blink
		yield return sp-replaced sp=0x8f00            | 2:+yield
		main+4 sp-known sp=0x9000                     | -yield
		timer exception-return sp-replaced sp=0x9000  | +timer
		blink+4 sp=0x8f00                             | -timer 2:-yield`)
}

func TestAFirstTaskStartsByAReturnFromNoException(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32               |
		main call target=launch sp=0x9000              | +main
		launch exception-return sp-replaced sp=0x9000  | +launch
		blink sp=0x5000                                | 2:+blink`)
}

func TestAHandlerThatSendsCodeToAnOuterFrame(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32  |
		main call target=f sp=0x9000      | +main
		f call target=g sp=0x8f00         | +f
		g sp-known sp=0x8e00              | +g
		fault exception-return sp=0x8e00  | +fault
		main+64 sp=0x8f00                 | -fault !g !f`)
}

func TestWithoutStackPointersTasksAreGuessed(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32  |
		main call target=work             | +main
		work                              | +work
		timer exception-return            | +timer
		blink call target=work            | -timer 2:+blink
		work                              | 2:+work
		timer exception-return            | 2:+timer
		work+4 return                     | 2:-timer
		main+4                            | !work`)
	if got := v.Table.Outcome.Ending().Caveats; len(got) != 1 || got[0].Kind != ending.Guessed {
		t.Errorf("got %v", got)
	}
}

func TestCortexMHandlersNestAndChain(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=cortex-m            |
		handler address=low                          |
		handler address=high                         |
		main call sp-known sp=0x9000                 | +main
		low call target=f sp-known sp=0x8fe0         | +low
		f return sp-known sp=0x8fe0                  | +f
		high return sp-known sp=0x8fc0               | +high
		low+4 return conditional sp-known sp=0x8fe0  | -high -f
		high jump sp-known sp=0x8fe0                 | -low +high
		helper jump sp-known sp=0x8fe0               | +helper
		callee return sp-known sp=0x9000             | -helper -high +callee
		unknown return sp-known sp=0x8fe0            | +unknown
		main+4 sp=0x9000                             | -unknown -callee`)
	if use := v.Table.StackUse(0).Bytes; use != 64 {
		t.Errorf("two stacked frames take %d bytes", use)
	}
}

func TestAGuestThatRunsProcessesIsNotTrusted(t *testing.T) {
	const setsSATP = " bytes=73100518\n"
	for steps, isTrusted := range map[string]bool{
		"main" + setsSATP + "main+4" + setsSATP + "main+8" + setsSATP:                          true,
		"main" + setsSATP + "main+4 exception-return\nblink":                                   true,
		"main" + setsSATP + "main+4 exception-return\n0x900000":                                false,
		"main" + setsSATP + "main+4 exception-return\nblink" + setsSATP + "blink+4" + setsSATP: false,
	} {
		table := new(event.Table)
		err := stacktest.Run(table, "start guest=firmware set=riscv64\n"+steps, event.Discard{})
		if got := table.Outcome.Ending().Caveats; err != nil || (len(got) == 0) != isTrusted {
			t.Errorf("%q: got %v, %v", steps, got, err)
		}
	}
}

func TestALockupSaysWhereTheCoreWas(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=cortex-m  |
		main call target=f                 | +main
		f                                  | +f
		blame cpu=1                        |
		died space=1 text=SIGABRT          |`)
	if got := v.Table.Outcome.Ending().Reason; !strings.Contains(got, "locked up") || !strings.Contains(got, "in f") {
		t.Errorf("got %q", got)
	}
}
