package firmware_test

import (
	"testing"

	"emutrace/pipeline/internal/stack/stacktest"
)

// These are of interrupts that come in the middle of a switch, or that share a stack with one.

func TestAHandlerOnTheSystemStackEndsWhenItSwitchesByAReturn(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                            |
		main call target=swap sp-known sp-lowest=-64 sp=0x9000      | +main
		swap return sp-replaced sp=0x8fc0                           | +swap
		left call target=swap sp-known sp=0x5000                    | 2:+left
		swap return sp-replaced sp=0x5000                           | 2:+swap
		right sp-known sp=0x6000                                    | 3:+right
		timer call target=save sp-known sp=0x6000                   | 3:+timer
		save return sp-replaced sp=0x6000                           | 3:+save
		timer+4 call target=restore sp-known sp=0x8fc0              | 3:-save
		restore return sp-replaced sp=0x8fc0                        | 3:+restore
		left+4 sp-known sp=0x5000                                   | 3:-restore 3:-timer 2:-swap`)
}

func TestAMoveToTheSystemStackIsNoReturnToAnEarlierHandlerThere(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                            |
		main sp-known sp=0x5000                                     | +main
		timer call target=save sp-known sp=0x5000                   | +timer
		save return sp-replaced sp=0x5000                           | +save
		timer+4 call target=restore sp-known sp=0x9000              | -save
		restore sp-replaced sp=0x9000                               | +restore
		timer call target=save sp-known sp=0x7000                   | +timer
		save return sp-replaced sp=0x7000                           | +save
		timer+4 sp-known sp=0x9000                                  | -save`)
}

func TestAHandlerEndsWhenItsCalleeJumpsBackToTheScheduler(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                  |
		main call target=schedule sp-known sp=0x9000      | +main
		schedule sp-known sp=0x9000                       | +schedule
		timer call target=restore sp-known sp=0x9000      | +timer
		restore branch target=schedule sp-known sp=0x9000 | +restore
		schedule sp-known sp=0x9000                       | +schedule
		timer call target=restore sp-known sp=0x9000      | -schedule -restore -timer +timer`)
}

func TestAnInterruptLateInASwitchIsTheNextTasks(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                  |
		main call target=launch sp-known sp=0x9000        | +main
		launch return sp-replaced sp=0x9000               | +launch
		left call target=swap sp-known sp=0x5000          | 2:+left
		swap return sp-replaced sp=0x5000                 | 2:+swap
		right call target=swap+16 sp-known sp=0x6000      | 3:+right
		swap+16 sp-replaced sp=0x6000                     | 3:+swap
		swap+20 sp-known sp=0x5000                        |
		timer exception-return sp-known sp=0x5000         | 2:+timer
		swap+24 return sp-known sp=0x5000                 | 2:-timer
		left+4 sp-known sp=0x5000                         | 2:-swap`)
}

func TestASwitchingHandlerGoesOnAfterItIsInterrupted(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=cortex-m                  |
		handler address=swap                               |
		handler address=timer                              |
		main sp-known sp=0x9000                            | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 |
		swap return sp-known sp=0x8fe0                     | +swap
		left sp-known sp=0x5000                            | -swap 2:+left
		task cpu=1 address=0x400 value=0x5c00 other=0x6000 |
		swap return sp-known sp=0x8fe0                     | 2:+swap
		right sp-known sp=0x6000                           | 2:-swap 3:+right
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 |
		swap sp=0x8fe0                                     | 3:+swap
		timer return sp-known sp=0x8fc0                    | 3:+timer
		swap+4 return sp-known sp=0x8fe0                   | 3:-timer
		left+4 sp-known sp=0x5000                          | 3:-swap`)
}

func TestDivertedCodeGoesOnAfterItHasFreedItsFrame(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                         |
		main call target=work sp-known sp=0x9000                 | +main
		work call target=leaf sp-known sp-change=-32 sp=0x9000   | +work
		leaf sp-known sp-change=-16 sp-lowest=-256 sp=0x8fe0     | +leaf
		leaf+4 sp=0x8fd0                                         |
		timer exception-return sp-replaced sp=0x8fe0             | +timer
		deliver traps sp-known sp=0x8f00                         | -timer +deliver
		trap cpu=1                                               |
		restore exception-return sp-replaced sp=0x8f00           | +restore
		leaf+8 return sp-known sp=0x8fe0                         | -restore -deliver
		work+4 sp-known sp=0x8fe0                                | -leaf`)
}

func TestASystemCallWaitsInASwitchThatMakesACallOnTheNextStack(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                             |
		main call target=launch sp-known sp=0x9000                   | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 text=user |
		launch return sp-replaced sp=0x9000                          | +launch
		left traps sp-known sp=0x5000                                | 2:+left
		trap cpu=1                                                   |
		gate call target=swap sp-replaced sp=0x5000                  | 2:+gate
		task cpu=1 address=0x400 value=0x5c00 other=0x6000 text=next |
		swap call target=protect sp-replaced sp=0x700                | 2:+swap
		protect return sp-known sp=0x6000                            | 2:+protect
		swap+4 return sp-known sp=0x6000                             | 2:-protect
		right call target=swap sp-known sp=0x6000                    | 3:+right
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 text=user |
		swap call target=protect sp-replaced sp=0x6000               | 3:+swap
		protect return sp-known sp=0x700                             | 3:+protect
		swap+4 return sp-known sp=0x700                              | 3:-protect
		gate+4 exception-return sp-replaced sp=0x700                 | 2:-swap
		left+4 sp-known sp=0x5000                                    | 2:-gate`)
	wantThreads(t, v.Table, "app", "user", "next")
}

func TestATaskIsLaunchedOnItsStackForSystemCalls(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=firmware set=riscv32                             |
		main sp-known sp=0x9000                                      | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 text=user |
		timer exception-return sp-replaced sp=0x9000                 | +timer
		enter jump sp-replaced sp=0x700                              | -timer 2:+enter
		work sp-known sp-lowest=-32 sp=0x5000                        | 2:-enter 2:+work`)
	wantThreads(t, v.Table, "app", "user")
	if use := v.Table.StackUse(1); use.Bytes != 32 || use.Size != 0x400 {
		t.Errorf("got %+v", use)
	}
}

func TestATaskThatIsInterruptedBeforeItsFirstInstructionLeavesThatHandler(t *testing.T) {
	stacktest.Check(t, `
		start guest=firmware set=riscv32                   |
		main call target=launch sp-known sp=0x9000         | +main
		task cpu=1 address=0x300 value=0x4c00 other=0x5000 |
		launch exception-return sp-replaced sp=0x9000      | +launch
		timer branch target=restore sp-known sp=0x5000     | 2:+timer
		restore exception-return sp-known sp=0x5000        | 2:+restore
		work sp-known sp=0x5000                            | 2:-restore 2:-timer 2:+work`)
}
