/* Firmware in several shapes, chosen by a macro. */
#include "board.h"

static volatile int sink;

COUNTED int fib(int n) { sink++; return n < 2 ? n : fib(n - 1) + fib(n - 2) + sink; }

#if defined(LOADER)
COUNTED void boot(void) { ((void (*)(void))APPLICATION)(); sink++; }
int main(void) { boot(); return 0; }
#elif defined(CONSOLE)
/* On RISC-V's virt, it prints a word and then sleeps. */
int main(void) {
	fib(12);
	for (const char *c = "ready\n"; *c; c++) *(volatile char *)0x10000000 = *c;
	for (;;) wfi();
}
#else
int main(void) { fib(DEPTH); return RESULT; }
#endif
