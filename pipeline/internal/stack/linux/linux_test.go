package linux_test

import (
	"testing"

	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/stack/stacktest"
)

func TestASystemCallStandsOnItsCaller(t *testing.T) {
	stacktest.Check(t, `
		start guest=linux set=aarch64            |
		main call target=read                    | +main
		read traps                               | +read
		k.vectors+1024 branch target=k.el0_sync  | +vectors
		k.el0_sync call target=k.sys_read        | +el0_sync
		k.sys_read return                        | +sys_read
		k.el0_sync+4 exception-return            | -sys_read
		read+4 return                            | -el0_sync -vectors
		main+4                                   | -read`)
}

func TestAnInterruptInTheKernelAndOneStraightAfterIt(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=linux set=aarch64   |
		k.worker call target=k.f        | +worker
		k.vectors+640 exception-return  | +vectors
		k.vectors+640 exception-return  | -vectors +vectors
		k.f return                      | -vectors +f
		k.worker+4                      | -f`)
	if handler := v.Table.Method(v.Events[1].Method); !handler.Interrupt {
		t.Errorf("got %+v", handler)
	}
}

func TestACallThatFaultsOnItsStackIsMadeOnce(t *testing.T) {
	stacktest.Check(t, `
		start guest=linux set=x86-64            |
		main call target=f open                 | +main
		cut cpu=1 at=main                       |
		k.asm_exc_page_fault exception-return   | +asm_exc_page_fault
		main call target=f                      | -asm_exc_page_fault
		f                                       | +f`)
}

func TestThunksOpenNoFrame(t *testing.T) {
	stacktest.Check(t, `
		start guest=linux set=x86-64                   |
		k.worker call target=k.__x86_indirect_thunk_r  | +worker
		k.__x86_indirect_thunk_r call                  |
		k.__x86_indirect_thunk_r+8 return              |
		k.f                                            | +f
		k.f+8 call target=k.f                          |
		k.f branch target=k.__x86_return_thunk         | +f
		k.__x86_return_thunk return                    |
		k.f+12                                         | -f`)
}

func TestTwoSignalsAreDeliveredAtOneReturn(t *testing.T) {
	stacktest.Check(t, `
		start guest=linux set=x86-64                            |
		main traps                                              | +main
		k.entry_SYSCALL_64 call target=k.signal_setup_done      | +entry_SYSCALL_64
		k.signal_setup_done return                              | +signal_setup_done
		k.entry_SYSCALL_64+4 call target=k.signal_setup_done    | -signal_setup_done
		k.signal_setup_done return                              | +signal_setup_done
		k.entry_SYSCALL_64+8 exception-return                   | -signal_setup_done
		second return                                           | -entry_SYSCALL_64 +second
		restorer traps                                          | -second +restorer
		k.entry_SYSCALL_64 branch target=k.sys_rt_sigreturn     | +entry_SYSCALL_64
		k.sys_rt_sigreturn exception-return                     | +sys_rt_sigreturn
		first return                                            | -sys_rt_sigreturn -entry_SYSCALL_64 -restorer +first
		restorer traps                                          | -first +restorer
		k.entry_SYSCALL_64 branch target=k.sys_rt_sigreturn     | +entry_SYSCALL_64
		k.sys_rt_sigreturn exception-return                     | +sys_rt_sigreturn
		main+4                                                  | -sys_rt_sigreturn -entry_SYSCALL_64 -restorer`)
}

func TestAChildBeginsWithItsParentsFramesAndMovesToAnotherCPU(t *testing.T) {
	stacktest.Check(t, `
		start guest=linux set=x86-64                    |
		main call target=split                          | +main
		split traps                                     | +split
		k.entry_SYSCALL_64 call target=k.switch_to      | +entry_SYSCALL_64
		declare thread=2 value=2 other=2 text=child     |
		clone cpu=1 thread=2 value=1                    |
		k.switch_to return                              | +switch_to
		switch cpu=1 space=1 thread=2                   | 2:+main 2:+split
		k.ret_from_fork exception-return                | 2:+ret_from_fork
		split+4 return                                  | 2:-ret_from_fork
		declare thread=3 text=idle                      |
		switch cpu=2 space=1 thread=3                   |
		steps cpu=2                                     |
		k.switch_to return                              | 0:+switch_to
		switch cpu=2 space=1 thread=1                   |
		steps cpu=2                                     |
		k.entry_SYSCALL_64+4                            | -switch_to`)
}

func TestAnExecutedProgramIsANewThreadFromItsFirstInstruction(t *testing.T) {
	v := stacktest.Check(t, `
		start guest=linux set=x86-64               |
		main traps                                 | +main
		k.entry_SYSCALL_64                         | +entry_SYSCALL_64
		exec space=1 thread=1 value=7 text=ls      |
		k.entry_SYSCALL_64+4 exception-return      |
		k.asm_exc_page_fault exception-return      | -entry_SYSCALL_64 -main 7:+asm_exc_page_fault
		_start                                     | 7:-asm_exc_page_fault 7:+_start`)
	if name := v.Table.Thread(1).Name; name != "ls" {
		t.Errorf("the thread is called %q", name)
	}
}

func TestWhatCannotBeFollowedIsSaid(t *testing.T) {
	for _, steps := range []string{"runtime.mcall", "main traps\nk.entry_SYSENTER_compat"} {
		table, _ := stacktest.Frames(t, "start guest=linux set=x86-64\n"+steps)
		if table.Outcome.Ending().Find(ending.Guessed) == nil {
			t.Errorf("%q has no caveat", steps)
		}
	}
}

func TestAPanicIsADeath(t *testing.T) {
	table, _ := stacktest.Frames(t, "start guest=linux set=x86-64\nk.do_exit call target=k.panic\nk.panic")
	if got := table.Outcome.Ending(); got.How != ending.Died || got.Reason != "the kernel panicked in do_exit" {
		t.Errorf("got %+v", got)
	}
}
