/* A scheduler that switches by a plain call, with the registers in the task's record.
 * A task is first entered by a return, or with BY_JUMP or BY_TRAMPOLINE in those ways.
 * With PREEMPTIVE, the timer's handler makes that call too. */
#include "port.h"

enum { SP, PC, ENTRY };
void swap(struct task *from, struct task *to), trampoline(void);

#ifdef BY_JUMP
#define LEAVE(by_return, by_jump) by_jump
#else
#define LEAVE(by_return, by_jump) by_return
#endif

#if defined __arm__
FUNCTION(swap, ".syntax unified; mov r2, sp; mov r3, lr; stmia r0!, {r2-r7}\n"
               "mov r2, r8; mov r3, r9; mov r4, r10; mov r5, r11; stmia r0!, {r2-r5}\n"
               "adds r1, #24; ldmia r1!, {r2-r5}; mov r8, r2; mov r9, r3; mov r10, r4; mov r11, r5\n"
               "subs r1, #40; ldmia r1!, {r2-r7}; mov sp, r2\n" LEAVE("mov lr, r3; bx lr", "bx r3"));
FUNCTION(trampoline, "blx r4; b .");
#define MASK ""
#define UNMASK ""
#elif defined __riscv
#define KEPT(op, base) op " sp, 0(" base ");" op " ra, 4(" base ")\n" \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11\n" op " s\\n, 8+4*\\n(" base ")\n.endr\n"
#define MASK "csrci mstatus, 8\n"
#define UNMASK "csrsi mstatus, 8\n"
FUNCTION(swap, KEPT("sw", "a0") KEPT("lw", "a1") LEAVE("ret", "mv t1, ra; jr t1"));
FUNCTION(trampoline, UNMASK "jalr s0; j .");
#else
#define KEPT(op, base) ".irp n, 19,20,21,22,23,24,25,26,27,28,29\n" op " x\\n, [" base ", 8*(\\n-17)]\n.endr\n"
#define MASK "msr daifset, #2\n"
#define UNMASK "msr daifclr, #2\n"
FUNCTION(swap, "mov x2, sp; stp x2, x30, [x0]\n" KEPT("str", "x0") KEPT("ldr", "x1")
               "ldp x2, x30, [x1]; mov sp, x2\n" LEAVE("ret", "mov x3, x30; br x3"));
FUNCTION(trampoline, UNMASK "blr x19; b .");
#endif

void prepare(struct task *task, void *stack_top, void (*entry)(void)) {
	task->registers[SP] = (long)stack_top;
	task->registers[ENTRY] = (long)entry;
#ifdef BY_TRAMPOLINE
	entry = trampoline;
#endif
	task->registers[PC] = (long)entry;
}

UNCOUNTED void switch_tasks(void) {
	struct task *from = current;
	swap(from, choose());
}

void give_way(void) {
#ifdef PREEMPTIVE
	__asm__ volatile(MASK ::: "memory");
#endif
	switch_tasks();
	__asm__ volatile(UNMASK ::: "memory");
}

#ifdef PREEMPTIVE
void begin(void) { __asm__ volatile(MASK); timer_start(); }
void timer_handler(void) {
#ifdef __aarch64__
	WORD(0x8010010) = 27; /* ends the interrupt, as this handler may not return for long */
#endif
	switch_tasks();
}
#else
/* A timer that switches nothing still interrupts the switch. Small stacks have no room for it. */
void begin(void) {
#ifndef STACK_WORDS
	timer_start();
#endif
}
void timer_handler(void) {}
#endif
