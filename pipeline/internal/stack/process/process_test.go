package process_test

import (
	"strings"
	"testing"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/stack/stacktest"
)

func TestASignalHoldsBackTheInterruptedCall(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64           |
		handler address=on_alarm                  |
		main call target=f sp=0x9000              | +main
		on_alarm return sp=0x8000                 | +on_alarm
		restorer traps system-call=139 sp=0x8000  | -on_alarm +restorer
		signal-return cpu=1                       | -restorer
		f sp=0x9000                               | +f`)
}

func TestACallOfAHandlerIsNoSignal(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64  |
		handler address=on_alarm         |
		main call sp=0x9000              | +main
		on_alarm return sp=0x8ff0        | +on_alarm
		main+4 sp=0x8ff0                 | -on_alarm`)
}

func TestAHandlerMayChangeWhereCodeGoesOn(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64           |
		handler address=on_fault                  |
		main call target=f sp=0x9000              | +main
		f call target=g sp=0x8f00                 | +f
		g sp=0x8e00                               | +g
		on_fault return sp=0x7000                 | +on_fault
		restorer traps system-call=139 sp=0x7000  | -on_fault +restorer
		signal-return cpu=1                       | -restorer
		main+32 sp=0x8f00                         | !g !f`)
}

const goroutineBegins = `
	start guest=process set=riscv64                    |
	handler address=runtime.sigtramp                   |
	runtime.mstart call target=gogo sp=0x9000          | +runtime.mstart
	gogo jump sp=0x8f00                                | +gogo
	label cpu=1 address=0xc000                         |
	main.main.gowrap1 call target=main.work sp=0x5000  | -gogo -runtime.mstart 2:+main.main.gowrap1
	main.work sp=0x4f00                                | 2:+main.work`

func TestAGoroutineGoesOnAfterItsStackHasMoved(t *testing.T) {
	v := stacktest.Check(t, goroutineBegins+`
		main.work+4 call target=runtime.morestack sp=0x4f00  |
		runtime.morestack call sp=0x4e00                     | 2:+runtime.morestack
		runtime.newstack call target=gogo sp=0x8f00          | +runtime.newstack
		gogo jump sp=0x8f00                                  | +gogo
		main.work+8 call target=runtime.mcall sp=0x7e00      | -gogo -runtime.newstack 2:-runtime.morestack
		runtime.mcall call sp=0x7e00                         | 2:+runtime.mcall
		runtime.goexit0 sp=0x8f00                            | 2:-runtime.mcall 2:-main.work 2:-main.main.gowrap1 +runtime.goexit0`)
	if name := v.Table.Thread(1).Name; name != "main.work" {
		t.Errorf("the goroutine is called %q", name)
	}
}

func TestAPreemptedGoroutineKeepsItsPendingCall(t *testing.T) {
	stacktest.Check(t, goroutineBegins+`
		main.work+4 call target=main.leaf sp=0x4f00  |
		runtime.sigtramp return sp=0x2000            | 2:+runtime.sigtramp
		signal-return cpu=1                          | 2:-runtime.sigtramp
		runtime.asyncPreempt return sp=0x4ef0        | 2:+runtime.asyncPreempt
		main.leaf sp=0x4f00                          | 2:-runtime.asyncPreempt 2:+main.leaf`)
}

func TestAGoroutineIsPreemptedBeforeItsFirstBlock(t *testing.T) {
	stacktest.Check(t, goroutineBegins+`
		main.work+4 call target=runtime.mcall sp=0x4f00  |
		runtime.mcall call sp=0x4e00                     | 2:+runtime.mcall
		runtime.park_m call target=gogo sp=0x8f00        | +runtime.park_m
		gogo jump sp=0x8f00                              | +gogo
		runtime.sigtramp return sp=0x2000                | +runtime.sigtramp
		signal-return cpu=1                              | -runtime.sigtramp
		runtime.asyncPreempt return sp=0x4df0            | -gogo -runtime.park_m 2:+runtime.asyncPreempt
		main.work+8 sp=0x4e00                            | 2:-runtime.asyncPreempt 2:-runtime.mcall`)
}

func TestInALogAHandlerIsWhereTheLastBlockCannotLead(t *testing.T) {
	stacktest.Check(t, `
		start guest=process set=riscv64 guesses-signals  |
		main call target=f                               | +main
		signal text=SIGALRM                              |
		on_alarm return                                  | +on_alarm
		restorer traps system-call=139                   | -on_alarm +restorer
		f call target=g                                  | -restorer +f
		g return                                         | +g
		signal text=SIGALRM                              |
		on_alarm return                                  | +on_alarm
		restorer traps system-call=139                   | -on_alarm +restorer
		f+4 call                                         | -restorer -g
		signal text=SIGALRM                              |
		g                                                | +g`)
}

func TestALogOfAProgramThatChangesStacksIsNotTrusted(t *testing.T) {
	for evidence, steps := range map[string]string{
		"it runs swapcontext": "main call target=swapcontext\nswapcontext",
		"it returns into f":   "main call target=f\nf call target=yield\nyield return\nmain+4 call target=yield\nyield return\nf+4",
	} {
		table := new(event.Table)
		err := stacktest.Run(table, "start guest=process guesses-signals\n"+steps, event.Discard{})
		if got := table.Outcome.Ending().Caveats; err != nil || len(got) != 1 || !strings.Contains(got[0].Text, evidence) {
			t.Errorf("%s: got %v, %v", evidence, got, err)
		}
	}
}
