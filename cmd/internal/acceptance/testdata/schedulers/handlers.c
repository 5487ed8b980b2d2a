/* Handlers that are also called, that return on a condition, and that skip a faulting instruction. */
#include "port.h"

static volatile int sink, lows, ticks;
COUNTED void leaf(void) { sink++; }
RECURSIVE void irq_low(void) { leaf(); lows++; }
void (*volatile pointer)(void) = irq_low;
RECURSIVE void direct(void) { irq_low(); }
RECURSIVE void indirect(void) { pointer(); }
COUNTED void by_tail_call(void) { pointer(); }
RECURSIVE void waits(void) { int before = lows; pend(LOW); while (lows == before) {} }
RECURSIVE void svc_handler(void) { pointer(); }
RECURSIVE void asks(void) { system_call(); sink++; }

#if __ARM_ARCH_ISA_THUMB == 2
FUNCTION(timer_handler, ".syntax unified; ldr r0, =ticks; ldr r1, [r0]; adds r1, #1; str r1, [r0]; tst r1, #1\n"
                        "it eq; bxeq lr; push {r4, lr}; tst r1, #2; it eq; popeq {r4, pc}; pop {r4, pc}; .ltorg");
__attribute__((used)) static volatile int *const keeps_ticks = &ticks;
#else
void timer_handler(void) { ticks++; }
#endif

#ifdef __arm__
FUNCTION(fault_handler, ".syntax unified; mov r0, sp; mov r1, lr; lsls r1, #29; bpl 1f; mrs r0, psp\n"
                        "1: ldr r1, [r0, #24]; adds r1, #2; str r1, [r0, #24]; bx lr");
#define FAULT "udf 0"
#elif defined __riscv
FUNCTION(skip, "csrr tp, mepc; addi tp, tp, 4; csrw mepc, tp; mret");
#define FAULT "csrci mstatus, 8; la t0, skip; csrrw t0, mtvec, t0; lw zero, 0(zero); csrw mtvec, t0; csrsi mstatus, 8"
#define CLOBBERS , "t0"
#else
#define FAULT ""
#endif
#ifndef CLOBBERS
#define CLOBBERS
#endif
RECURSIVE void faults(void) { __asm__ volatile(FAULT ::: "memory" CLOBBERS); leaf(); }

int main(void) {
#ifdef TABLE_IN_RAM
	extern void *const vectors[48];
	static void *volatile table[48] __attribute__((aligned(256)));
	extern void ram_tick(void);
	for (int i = 0; i < 48; i++) table[i] = vectors[i];
	table[15] = ram_tick;
	WORD(0xe000ed08) = (long)table;
#endif
#ifdef ON_PSP
	__asm__ volatile("mov r0, sp; msr psp, r0; movs r0, #2; msr control, r0; isb; msr msp, %0"
	                 :: "r"(0x20003000) : "r0");
#endif
	timer_start();
	for (int i = 0; i < 300; i++) {
		indirect();
		direct();
		waits();
		by_tail_call();
		asks();
		faults();
	}
	return 0;
}

#ifdef TABLE_IN_RAM
void ram_tick(void) { ticks++; }
#endif
