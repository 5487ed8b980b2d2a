/* Main and two tasks paint their stacks, and print how much of each was written. */
#include "board.h"

enum { TASKS = 2, WORDS = 768, PAINT = 0x5a5a5a5a };
extern uint32_t stack_top[];
static uint32_t *volatile main_top = stack_top;
static uint32_t stacks[TASKS][WORDS] __attribute__((aligned(16)));
static void *saved[TASKS];
static volatile int running = -1, ended[TASKS], sink;
static uint32_t main_bytes;

static void put(char c) {
#ifdef __arm__
	register long operation __asm__("r0") = 3; /* semihosting: write a character */
	register char *argument __asm__("r1") = &c;
	__asm__ volatile("bkpt 0xab" : "+r"(operation) : "r"(argument) : "memory");
#else
	*(volatile char *)0x10000000 = c;
#endif
}

static void print(const char *name, uint32_t bytes) {
	while (*name) put(*name++);
	for (int shift = 12; shift >= 0; shift -= 4) put("0123456789abcdef"[bytes >> shift & 15]);
	put('\n');
}

static uint32_t written(const volatile uint32_t *top) {
	int words = WORDS;
	while (top[-words] == PAINT) words--;
	return 4 * words;
}

RECURSIVE int descend(int depth) {
	volatile int local[8];
	for (int i = 0; i < 8; i++) local[i] = depth;
	return depth ? descend(depth - 1) + local[0] : 0;
}

RECURSIVE void allocate(int words) {
	volatile int local[words];
	for (int i = 0; i < words; i++) local[i] = 0;
	sink = descend(3) + local[0];
}

COUNTED void deep(int unused) { sink = descend(25); ended[0] = 1; for (;;) yield(); }
COUNTED void wide(int words) {
	allocate(words);
	while (!ended[0]) yield();
	timer_stop();
	print("painted main 0x", main_bytes);
	print("painted deep 0x", written(stacks[0] + WORDS));
	print("painted wide 0x", written(stacks[1] + WORDS));
	finish(0);
}

void timer_handler(void) { preempt(); }
void *schedule(void *sp) {
	if (running >= 0) saved[running] = sp; else timer_start();
	running = (running + 1) % TASKS;
	return saved[running];
}

int main(void) {
	for (int i = 64; i <= WORDS; i++) main_top[-i] = PAINT;
	for (int i = 0; i < WORDS; i++) stacks[0][i] = stacks[1][i] = PAINT;
	sink = descend(30);
	main_bytes = written(main_top);
	saved[0] = new_context(stacks + 1, deep, 0);
	saved[1] = new_context(stacks + 2, wide, 150);
	for (;;) yield();
}
