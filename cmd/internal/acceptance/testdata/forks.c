/* It starts a child in the way that its argument names, and goes on when that has ended. */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "counted.h"

volatile int sink;
COUNTED void in_child(void) { sink++; }
COUNTED void in_parent(void) { sink++; }

int main(int argc, char **argv) {
	char *command[] = {"/bin/true", 0};
	pid_t child;
	int calls = 0;
	in_parent();
	if (!strcmp(argv[1], "fork")) {
		calls = 30;
		if (fork() == 0) {
			for (int i = 0; i < calls; i++) in_child();
			_exit(0);
		}
	} else if (!strcmp(argv[1], "vfork")) {
		calls = 1;
		if (vfork() == 0) {
			in_child();
			execv(command[0], command);
			_exit(1);
		}
	} else if (!strcmp(argv[1], "system")) {
		if (system("true") != 0) return 1;
	} else if (posix_spawn(&child, command[0], 0, 0, command, 0) != 0) {
		return 1;
	}
	wait(0);
	for (int i = 0; i < 6; i++) in_parent();
	printf("main in_parent 7\nmain in_child %d\n", calls);
}
