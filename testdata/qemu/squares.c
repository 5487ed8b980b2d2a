/* An inlined call and a line that never runs, with debug information.
 *
 *   aarch64-linux-gnu-gcc -O1 -g -fdebug-prefix-map=$PWD=. -static -nostdlib -Wl,-N,--build-id=none -o squares squares.c
 */
volatile int sink;

static inline void add_square(int n) { sink += n * n; }

__attribute__((noipa)) void unused(void) { sink = 0; }

__attribute__((noipa)) void add_squares(int count) {
	for (int n = 0; n < count; n++)
		add_square(n);
}

void _start(void) {
	add_squares(10);
	__asm__ volatile("mov x0, 0; mov x8, 94; svc 0"); /* exit_group(0) */
}
