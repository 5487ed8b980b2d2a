/* Threads make direct, indirect and library calls under a 1 ms timer. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include "counted.h"

enum { rounds = 4000 };
int ticks;
volatile int sink;
char *volatile digits = "7";

COUNTED void tick(void) { __atomic_add_fetch(&ticks, 1, __ATOMIC_RELAXED); }
COUNTED void on_alarm(int signal) { tick(); sink = 0; }
COUNTED void leaf(void) { sink = atol(digits); }
COUNTED void pointed(void) { leaf(); }
void (*volatile pointer)(void) = pointed;

COUNTED void *work(void *unused) {
	for (int i = 0; i < rounds; i++) { leaf(); pointer(); }
	return 0;
}

int main(int argc, char **argv) {
	int threads = atoi(argv[1]);
	pthread_t ids[8];
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
	for (int i = 1; i < threads; i++) pthread_create(&ids[i], 0, work, 0);
	work(0);
	for (int i = 1; i < threads; i++) pthread_join(ids[i], 0);
	signal(SIGALRM, SIG_IGN);
	printf("work leaf %d\nwork pointed %d\npointed leaf %d\non_alarm tick %d\n", threads * rounds, threads * rounds, threads * rounds, ticks);
}
