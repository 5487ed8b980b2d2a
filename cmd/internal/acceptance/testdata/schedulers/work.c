/* Tasks for any of the schedulers here. Their stacks are adjacent, and STACK_WORDS long. */
#include "port.h"

#ifndef STACK_WORDS
#define STACK_WORDS 256
#endif
enum { LEFT, RIGHT, JOB, WATCHER, TASKS, JOBS = 5 };
static long stacks[TASKS][STACK_WORDS] __attribute__((aligned(16)));
static struct task tasks[TASKS], first;
struct task *current = &first;
static volatile int sink;

struct task *choose(void) {
	static uint32_t seed = 1;
	do {
		seed = seed * 1664525 + 1013904223;
		current = &tasks[seed >> 30];
	} while (!current->alive);
	return current;
}

static void spawn(int slot, void (*entry)(void)) {
#ifdef DESCRIBED
	static const char names[TASKS][8] = {"slot 0", "slot 1", "slot 2", "slot 3"};
	tasks[slot].name = names[slot];
	tasks[slot].stack_start = stacks[slot];
	tasks[slot].stack_size = sizeof stacks[slot];
#endif
	prepare(&tasks[slot], stacks + slot + 1, entry);
	__asm__ volatile("" ::: "memory");
	tasks[slot].alive = 1;
}

UNCOUNTED void task_end(void) {
	current->alive = 0;
	for (;;) give_way();
}

/* Two tasks stop at the same addresses, and only their stacks say whether left or right calls step. */
COUNTED void step(void) { for (int i = 0; i < 20; i++) sink = i; }
UNCOUNTED void repeat(int n) { while (n--) { step(); if (n & 1) give_way(); } }
RECURSIVE void left(void) { repeat(150); }
RECURSIVE void right(void) { repeat(400); }
COUNTED void worker(void) { if (current == &tasks[RIGHT]) right(); else left(); task_end(); }

/* Each job runs in the memory of the last. */
RECURSIVE int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
COUNTED void job(void) { give_way(); sink = fib(6); task_end(); }

COUNTED void all_done(void) { finish(0); }
COUNTED void watcher(void) {
	for (int i = 0; i < JOBS; i++) {
		spawn(JOB, job);
		while (tasks[JOB].alive) give_way();
	}
	for (int spins = 1; tasks[LEFT].alive || tasks[RIGHT].alive; spins++)
		if (spins % 256 == 0) give_way();
	all_done();
}

int main(void) {
	spawn(LEFT, worker);
	spawn(RIGHT, worker);
	spawn(WATCHER, watcher);
	begin();
	for (;;) give_way();
}
