/* It dies three calls deep, after 1,000 steps that went well. */
#include "counted.h"

int fine;
COUNTED void store(int *place) { *place = 1; }
COUNTED int step(int i) { store(i < 1000 ? &fine : 0); return i; }

int main(void) {
	puts("main step 1001\nstep store 1001");
	fflush(stdout);
	for (int i = 0;; i++) step(i);
}
