/* It never ends, and ignores SIGTERM. With an argument it has a child that does the same. Each prints its pid. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static void step(void) { sink++; }

int main(int argc, char **argv) {
	signal(SIGTERM, SIG_IGN);
	if (argc > 1) fork();
	printf("%d\n", getpid());
	fflush(stdout);
	for (;;) step();
}
