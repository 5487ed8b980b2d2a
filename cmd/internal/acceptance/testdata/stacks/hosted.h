/* What a walk needs of the C library. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* One write keeps the lines of several threads apart. */
static void print(const char *text, int length) {
	if (write(1, text, length) != length) abort();
}

static volatile int ticks;
static void tick(int signal) { ticks = ticks + 1; }

/* Any argument starts a timer signal. */
static void start_timer(int argc) {
	struct itimerval period = {{0, 100}, {0, 100}};
	if (argc < 2) return;
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &period, 0);
}
