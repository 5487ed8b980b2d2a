/* It prints one line, and behaves as its first argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static int descend(int depth) {
	volatile int frame[64] = {depth};
	return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

int main(int argc, char **argv) {
	const char *mode = argc > 1 ? argv[1] : "";
	setbuf(stdout, NULL);
	if (!strcmp(mode, "overflow")) return descend(0);
	if (!strcmp(mode, "fork") && fork()) pause();
	if (!strcmp(mode, "wait") || !strcmp(mode, "fork")) {
		printf("%d\n", getpid());
		pause();
	}
	if (!strcmp(mode, "nap")) {
		printf("half ");
		sleep(1);
	}
	if (!strcmp(mode, "more"))
		for (volatile int i = 0; i < 50000; i++) continue;
	if (!strcmp(mode, "abort")) abort();
	puts(getenv("WORD") ? getenv("WORD") : "ran");
	return strcmp(mode, "fail") ? 0 : 3;
}
