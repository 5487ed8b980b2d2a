/* It makes a function for x86-64, and names it in its perf map before it runs or, as the JVM does, at its end. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void write_map(void *code) {
	char path[64];
	sprintf(path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%p 0x10 int Work.sum(int)\n", code);
	fclose(map);
	puts(path);
}

int main(int argc, char **argv) {
	const char returns[] = {0x90, 0xc3};
	void (*code)(void) = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, returns, sizeof returns);
	int is_late = argc > 1 && dlopen(argv[1], RTLD_NOW);
	if (!is_late) write_map(code);
	for (int i = 0; i < 12; i++) code();
	if (is_late) write_map(code);
}
