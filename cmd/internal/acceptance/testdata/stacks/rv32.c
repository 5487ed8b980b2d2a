/* Fibers and long jumps written by hand, for 32-bit RISC-V with no C library. */
struct context { void *ra, *sp, *saved[12]; };
int save(struct context *to) __attribute__((returns_twice));
void resume(struct context *from, int result) __attribute__((noreturn));
void swap(struct context *to, struct context *from, int argument);

__asm__(
	".macro registers op, base\n"
	"	.set offset, 0\n"
	"	.irp register, ra, sp, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11\n"
	"		\\op \\register, offset(\\base)\n"
	"		.set offset, offset + 4\n"
	"	.endr\n"
	".endm\n"
	".macro function name\n .globl \\name\n .type \\name, @function\n \\name:\n .endm\n"
	".text\n"
	"function save\n registers sw, a0\n li a0, 0\n ret\n .size save, . - save\n"
	"function resume\n registers lw, a0\n mv a0, a1\n ret\n .size resume, . - resume\n"
	"function swap\n registers sw, a0\n registers lw, a1\n mv a0, a2\n ret\n .size swap, . - swap\n"
	"function _start\n .option push\n .option norelax\n la gp, __global_pointer$\n .option pop\n"
	"	call main\n li a7, 93\n ecall\n .size _start, . - _start\n");

enum { fibers = 6 };
struct walker;
static struct context *target(struct walker *w, int depth);
static void yield(struct walker *w);

#define DESCEND(call) if (save(target(w, depth))) mark(w, depth); else call
#define DISTURB if (depth > 3 && below(w, 2)) resume(target(w, depth - 1 - below(w, 3)), 1); else yield(w)
#include "walk.h"

static struct fiber {
	struct walker walker;
	struct context context, targets[max_depth];
	int ended;
	_Alignas(16) char stack[1 << 14];
} all[fibers];
static struct context scheduler;

static void print(const char *text, int length) {
	register int a0 __asm__("a0") = 1, a2 __asm__("a2") = length, a7 __asm__("a7") = 64;
	register const char *a1 __asm__("a1") = text;
	__asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

static struct context *target(struct walker *w, int depth) { return &((struct fiber *)w)->targets[depth]; }

static void yield(struct walker *w) {
	int next = below(w, fibers);
	if (!all[next].ended) swap(&((struct fiber *)w)->context, &all[next].context, next);
}

OWN void even_fiber(int i) { walk(&all[i].walker, 'e', i, 400); all[i].ended = 1; resume(&scheduler, 0); }
OWN void odd_fiber(int i) { walk(&all[i].walker, 'o', i, 400); all[i].ended = 1; resume(&scheduler, 0); }

int main(void) {
	for (int i = 0; i < fibers; i++) {
		all[i].context.ra = i % 2 ? odd_fiber : even_fiber;
		all[i].context.sp = all[i].stack + sizeof all[i].stack;
	}
	for (int i = 0; i < fibers; i++)
		while (!all[i].ended) swap(&scheduler, &all[i].context, i);
	return 0;
}
