/* The ways in which a program ends its log, by its first argument. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
	if (!strcmp(argv[1], "echo")) {
		putchar(getchar());
		fputs("to stderr\n", stderr);
		return 7;
	}
	if (!strcmp(argv[1], "crash")) abort();
	if (!strcmp(argv[1], "fork")) return fork() < 0;
	if (!strcmp(argv[1], "exec")) return execl("/bin/true", "true", NULL);
	for (int descriptor = 3; descriptor <= atoi(argv[1]); descriptor++) close(descriptor);
	return write(open("own-file", O_WRONLY | O_CREAT, 0666), "mine", 4) != 4;
}
