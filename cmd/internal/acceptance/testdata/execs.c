/* With "show", it prints all that an exec passes on. Otherwise it executes itself and others in several ways. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int show(char **argv) {
	for (char **argument = argv; *argument; argument++) printf("argument %s\n", *argument);
	for (char **entry = environ; *entry; entry++) printf("environment %s\n", *entry);
	for (int descriptor = 3; descriptor < 64; descriptor++)
		if (fcntl(descriptor, F_GETFD) >= 0) printf("descriptor %d\n", descriptor);
	return 5;
}

static void *name_itself(void *unused) {
	pthread_setname_np(pthread_self(), "named worker");
	return unused;
}

static void wait_for_child(void) {
	int status;
	wait(&status);
	printf("status %d\n", WEXITSTATUS(status));
	fflush(stdout);
}

int main(int argc, char **argv) {
	if (argc > 1) return show(argv);
	char *arguments[] = {"another name", "show", "", "secret-argument", 0};
	char *environment[] = {"Z=secret-value", "A=1,2", "Z=again", "QEMU_STRACE=1", 0};
	pthread_t worker;
	pthread_create(&worker, 0, name_itself, 0);
	pthread_join(worker, 0);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 9);

	const char *bad[] = {"./missing", "./not-executable", "./no-format", "."};
	for (int i = 0; i < 4; i++) {
		execve(bad[i], arguments, environment);
		printf("%s: %s\n", bad[i], strerror(errno));
	}
	fflush(stdout);

	if (vfork() == 0) execve(argv[0], arguments, environment);
	wait_for_child();
	pid_t child;
	posix_spawn(&child, "./outer-script", 0, 0, arguments, environment);
	wait_for_child();
	execve("/proc/self/exe", arguments, environment);
}
