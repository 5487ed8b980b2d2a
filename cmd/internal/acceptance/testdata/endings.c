/* It does some work, and then ends as its first argument says. Tests know its lines by their marks. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

volatile int sink, signals;
int *volatile nowhere;
static sigjmp_buf recovery;

__attribute__((noinline)) void step(void) { sink++; }

__attribute__((noinline)) void store(void) {
	sink = 1;     /* BEFORE */
	*nowhere = 2; /* FAULT */
	sink = 3;     /* AFTER */
}

static void *busy(void *unused) {
	for (;;) signals = getppid();
	return unused;
}

static void crash_among_threads(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, busy, NULL);
	while (!signals) usleep(1000);
	store(); /* CALL */
}

static void jump_out(int signal) { siglongjmp(recovery, signal); }

static void give_up(int signal) { abort(); }

static void count(int signal) { signals++; }

/* After the first signal it takes its time, and prints how many have come. */
static void serve(int pauses) {
	signal(SIGINT, count);
	signal(SIGTERM, count);
	puts("ready");
	while (!signals) usleep(1000);
	puts("ending");
	for (int i = 0; i != pauses; i++) usleep(100000);
	printf("%d\n", signals);
}

static void switch_stacks(void) {
	static ucontext_t outer, inner;
	static char stack[1 << 16];
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	inner.uc_link = &outer;
	makecontext(&inner, step, 0);
	swapcontext(&outer, &inner);
}

static int descend(int depth) { return depth == 0 ? 0 : descend(depth - 1) + sink; }

static void in_child(const char *mode) {
	if (!strcmp(mode, "child-crash")) store();
	if (!strcmp(mode, "child-kill")) raise(SIGKILL);
	if (!strcmp(mode, "child-fail")) _exit(3);
	if (!strcmp(mode, "child-exec")) execl("/bin/true", "true", NULL);
	_exit(0);
}

int main(int argc, char **argv) {
	const char *mode = argc > 1 ? argv[1] : "";
	setbuf(stdout, NULL);
	for (int i = 0; i < 100; i++) step();
	if (!strcmp(mode, "fail")) return 3;
	if (!strcmp(mode, "crash")) store();
	if (!strcmp(mode, "threads")) crash_among_threads();
	if (!strcmp(mode, "handler") && signal(SIGSEGV, give_up) != SIG_ERR) store();
	if (!strcmp(mode, "recover") && signal(SIGSEGV, jump_out) != SIG_ERR && !sigsetjmp(recovery, 1)) store();
	if (!strcmp(mode, "spin")) for (;;) sink++;
	if (!strcmp(mode, "serve")) serve(4);
	if (!strcmp(mode, "stubborn")) serve(-1);
	if (!strcmp(mode, "fiber")) switch_stacks();
	if (!strcmp(mode, "deep")) descend(1100000);
	if (!strncmp(mode, "child", 5) && fork() == 0) in_child(mode);
	wait(NULL);
	return 0;
}
