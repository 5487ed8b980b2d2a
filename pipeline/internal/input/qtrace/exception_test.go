package qtrace

import "testing"

func TestInterruptBetweenACallAndItsCallee(t *testing.T) {
	check(t, `
		main   bl   | +main
		irq    leaf | +leaf
		k_irq  eret | +k_irq
		leaf   ret  | -k_irq
		main+4 nop  | -leaf`)
}

func TestFaultOnAFunctionsFirstInstruction(t *testing.T) {
	check(t, `
		main    bl      | +main
		touch   nop ret | +touch
		dabt    touch   |
		k_fault eret    | +k_fault
		touch   nop ret | -k_fault
		main+4  nop     | -touch`)
}

func TestFaultOnACallThroughMemory(t *testing.T) {
	check(t, `
		fib     link ldrpc | +fib
		dabt    fib+4      |
		k_fault eret       | +k_fault
		fib+4   ldrpc      | -k_fault
		fib     ret        | +fib
		fib+8   nop        | -fib`)
}

func TestInterruptOfTheReturnToUserMode(t *testing.T) {
	check(t, `
		main   svc    | +main
		svc    main+4 |
		k_call eret   | +k_call
		irq    main+4 | -k_call
		k_irq  eret   | +k_irq
		main+4 nop    | -k_irq`)
}

func TestInterruptInsideTheKernel(t *testing.T) {
	check(t, `
		main     svc      | +main
		svc      main+4   |
		k_call   nop      | +k_call
		irq      k_call+4 |
		k_irq    eret     | +k_irq
		k_call+4 eret     | -k_irq
		main     svc      | -k_call`)
}

func TestNestedSignals(t *testing.T) {
	check(t, `
		main      svc         | +main
		svc       main+4      |
		k_kill    eret        | +k_kill
		first     nop         | -k_kill +first
		irq       first+4     |
		k_irq     eret        | +k_irq
		second    ret         | -k_irq +second
		sigreturn svc         | -second +sigreturn_code
		svc       sigreturn+4 |
		k_sigret  eret        | +k_sigret
		first+4   ret         | -k_sigret -sigreturn_code
		sigreturn svc         | -first +sigreturn_code
		svc       sigreturn+4 |
		k_sigret  eret        | +k_sigret
		main+4    nop         | -k_sigret -sigreturn_code`)
}

func TestJumpOutOfASignalHandler(t *testing.T) {
	check(t, `
		main       bl      | +main
		crash      nop     | +crash
		dabt       crash   |
		k_fault    eret    | +k_fault
		other      nop     | -k_fault +other
		other+4    bl      |
		siglongjmp ret     | +siglongjmp
		main+32    bl      | !siglongjmp !other !crash
		after      nop     | +after`)
}

func TestExecEndsTheOldProgramsFrames(t *testing.T) {
	check(t, `
		main   bl      | +main
		execv  svc     | +execv
		svc    execv+4 |
		k_exec nop     | +k_exec
		exec           |
		k_exec+4 eret  |
		start  nop     | -k_exec -execv -main +start`)
}

func TestOldThreadRunsUntilItsStackIsSwitched(t *testing.T) {
	got := check(t, `
		main      svc       | +main
		svc       main+4    |
		k_sched   bl        | +k_sched
		fork 8              |
		switch 8            |
		k_switch  ldm-sp-pc | +k_switch
		k_child   bl        | +k_child
		quit                |
		switch 7            |
		k_switch  ldm-sp-pc | +k_switch
		k_sched+4 eret      | -k_switch -k_child -k_switch
		main+4    nop       | -k_sched`)
	ran := map[int64]uint64{}
	for _, e := range got.Events {
		ran[got.Table.Thread(e.Thread).PID] = e.CPU
	}
	if ran[7] != 80 || ran[8] != 40 {
		t.Errorf("thread times are %v", ran)
	}
}

func TestSwitchWithNoRecordResetsTheKernelStack(t *testing.T) {
	check(t, `
		k_init     bl        | +k_init
		k_switch   ldm-sp-pc | +k_switch
		k_thread+8 nop       | -k_switch -k_init +k_thread`)
}

func TestTracingSwitchedOffAndOn(t *testing.T) {
	check(t, `
		main      bl  | +main
		leaf      bl  | +leaf
		off           |
		off           |
		other+8   ret | -leaf -main +other
		main+64   nop | -other +main`)
}
