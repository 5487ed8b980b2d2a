/* A preemptive scheduler whose handlers have a stack of their own, and keep the registers in the task's record.
 * With MIXED, a task gives way with no exception, but is resumed as if from one. */
#include "port.h"

#if defined __arm__
FUNCTION(pendsv_handler, ".syntax unified; ldr r0, =current; ldr r0, [r0]; mrs r3, psp; stmia r0!, {r3-r7}\n"
                         "mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; stmia r0!, {r4-r7}\n"
                         "bl choose\n"
                         "adds r0, #20; ldmia r0!, {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7\n"
                         "subs r0, #36; ldmia r0!, {r3-r7}; msr psp, r3; ldr r0, =0xfffffffd; bx r0; .ltorg");

void prepare(struct task *task, void *stack_top, void (*entry)(void)) {
	long *frame = (long *)stack_top - 8;
	frame[6] = (long)entry & ~1;
	frame[7] = 1 << 24;
	task->registers[0] = (long)frame;
}

void timer_handler(void) { preempt(); }
void begin(void) { timer_start(); }
void give_way(void) { yield(); }

#elif defined __riscv
enum { PC, SP = 2 };
#define ALL(op) ".irp n, 1,2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
	op " x\\n, 4*\\n(tp)\n.endr\n"
FUNCTION(enter, ALL("sw") "csrr t0, mepc; sw t0, 0(tp); la sp, stack_top - 1024; call handle\n"
                "resume: mv tp, a0; lw t0, 0(tp); csrw mepc, t0; li t0, 0x1880; csrw mstatus, t0\n" ALL("lw") "mret");
/* Vectored mode: traps come to the first entry, and the timer to the eighth. */
__asm__(".pushsection .text; .balign 64; .option push; .option norvc\n"
        "table: .rept 12; j enter; .endr; .option pop; .popsection");

struct task *handle(void) {
	long cause;
	__asm__ volatile("csrr %0, mcause" : "=r"(cause));
	if (cause < 0) timer_start(); else current->registers[PC] += 4;
	return choose();
}

void begin(void) {
	__asm__ volatile("csrci mstatus, 8; mv tp, %0; la t0, table + 1; csrw mtvec, t0" :: "r"(current) : "t0");
	timer_start();
}

#ifdef MIXED
FUNCTION(give_way, "csrci mstatus, 8\n" ALL("sw") "sw ra, 0(tp); call choose; j resume");
#else
void give_way(void) { yield(); }
#endif

#else /* Tasks run on SP_EL0. */
enum { SP = 31, PC };
#define ALL(op) ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n" \
	op " x\\n, [x0, 8*\\n]\n.endr\n"
FUNCTION(enter, "mrs x0, tpidr_el1\n" ALL("str") "ldr x1, [sp], #16; str x1, [x0]\n"
                "mrs x1, sp_el0; mrs x2, elr_el1; stp x1, x2, [x0, 248]\n"
                "mrs x1, spsr_el1; str x1, [x0, 264]\n"
                "resume: bl handle; msr tpidr_el1, x0; ldp x1, x2, [x0, 248]; msr sp_el0, x1; msr elr_el1, x2\n"
                "ldr x1, [x0, 264]; and x1, x1, 0xf0000000; orr x1, x1, 4; msr spsr_el1, x1\n" ALL("ldr") "ldr x0, [x0]; eret");
__asm__(".pushsection .text; .balign 2048\n"
        "table: .rept 8; .balign 128; str x0, [sp, #-16]!; b enter; .endr; .popsection");

struct task *handle(void) {
	uint32_t id = WORD(0x801000c);
	if (id != 1023) timer_start(), WORD(0x8010010) = id;
	return choose();
}

void begin(void) {
	__asm__ volatile("msr daifset, #2; msr tpidr_el1, %0; adr x0, table; msr vbar_el1, x0" :: "r"(current) : "x0");
	timer_start();
}

#ifdef MIXED
FUNCTION(give_way, "msr daifset, #2; mrs x0, tpidr_el1\n" ALL("str") "mov x1, sp; stp x1, x30, [x0, 248]\n"
                   "msr spsel, #1; b resume");
#else
void give_way(void) { yield(); }
#endif
#endif

#ifndef __arm__
void prepare(struct task *task, void *stack_top, void (*entry)(void)) {
	task->registers[SP] = (long)stack_top;
	task->registers[PC] = (long)entry;
}
#endif
