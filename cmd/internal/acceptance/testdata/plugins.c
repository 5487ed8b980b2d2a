/* Two libraries take turns at one address while other threads open and map files. */
#include "counted.h"

#ifdef PLUGIN
volatile int sink;
COUNTED void PLUGIN(void) { sink++; }
COUNTED void run(void) { for (int i = 0; i < 10; i++) PLUGIN(); }
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

volatile int done;

void *map_files(void *path) {
	while (!done) {
		int file = open(path, O_RDONLY);
		munmap(mmap(0, 4096, PROT_READ, MAP_PRIVATE, file, 0), 4096);
		close(file);
	}
	return 0;
}

int main(int argc, char **argv) {
	pthread_t ids[2];
	if (chdir(argv[3]) != 0) return 1;
	for (int i = 0; i < 2; i++) pthread_create(&ids[i], 0, map_files, argv[0]);
	for (int i = 0; i < 20; i++) {
		void *plugin = dlopen(argv[1 + i % 2], RTLD_NOW);
		((void (*)(void))dlsym(plugin, "run"))();
		dlclose(plugin);
	}
	done = 1;
	for (int i = 0; i < 2; i++) pthread_join(ids[i], 0);
	puts("run alpha 100\nrun beta 100");
}
#endif
