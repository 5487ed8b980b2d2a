/* A block faults before its closing call, and the handler jumps out. */
#include <setjmp.h>
#include <signal.h>
#include "counted.h"

sigjmp_buf escape;
volatile int sink, *volatile nowhere;

COUNTED void never(void) { sink++; }
COUNTED void after(void) { sink++; }
COUNTED void on_fault(int signal) { siglongjmp(escape, 1); }
COUNTED void faulty(void) { *nowhere = 1; never(); sink++; }
COUNTED void attempt(void) { if (!sigsetjmp(escape, 1)) faulty(); after(); sink++; }

int main(void) {
	signal(SIGSEGV, on_fault);
	signal(SIGUSR1, SIG_IGN);
	for (int i = 0; i < 5; i++) { attempt(); raise(SIGUSR1); }
	puts("attempt faulty 5\nfaulty on_fault 5\nattempt after 5\nfaulty never 0");
}
