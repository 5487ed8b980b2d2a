/* The boards' own scheduler, which is preemptive and keeps the registers on the task's stack. */
#include "port.h"

void prepare(struct task *task, void *stack_top, void (*entry)(void)) {
	task->registers[0] = (long)new_context(stack_top, (void (*)(int))entry, 0);
}

void *schedule(void *sp) {
	current->registers[0] = (long)sp;
	return (void *)choose()->registers[0];
}

void timer_handler(void) { preempt(); }
void begin(void) { timer_start(); }
void give_way(void) { yield(); }
