/* Recursion, a tail call and a signal, with no C library, so that its log is small.
 *
 *   aarch64-linux-gnu-gcc -Os -static -nostdlib -Wl,-N,--build-id=none -o fib fib.c
 */
#define KEPT __attribute__((noipa))

static inline long system_call(long number, long a, long b, long c, long d) {
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
}

enum { exit_group = 94, kill = 129, rt_sigaction = 134, getpid = 172, sigusr1 = 10 };
volatile int sink;

KEPT __attribute__((optimize("no-optimize-sibling-calls"))) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
KEPT int leaf(int n) { return sink = n; }
KEPT void on_signal(int number) { leaf(number); }

KEPT void signal_self(void) {
	long action[4] = {(long)on_signal};
	system_call(rt_sigaction, sigusr1, (long)action, 0, 8);
	system_call(kill, system_call(getpid, 0, 0, 0, 0), sigusr1, 0, 0);
}

void _start(void) {
	sink = fib(6);
	signal_self();
	system_call(exit_group, 0, 0, 0, 0);
}
