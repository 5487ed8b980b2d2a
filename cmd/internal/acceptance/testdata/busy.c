/* Call-rich work: busy ROUNDS THREADS shares the rounds among the threads. */
#include <pthread.h>
#include <stdlib.h>
#include "counted.h"

enum { count = 1000 };
static int rounds;

COUNTED int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
COUNTED int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

COUNTED void sort(unsigned seed) {
	int numbers[count];
	for (int i = 0; i < count; i++) numbers[i] = (seed = seed * 1664525 + 1013904223) >> 8;
	qsort(numbers, count, sizeof *numbers, compare);
}

COUNTED int format(int n) {
	char text[64];
	return snprintf(text, sizeof text, "%d %s %x", n, "of", n * 31);
}

COUNTED void *work(void *unused) {
	for (int round = 0; round < rounds; round++) {
		sort(round);
		fib(19);
		for (int i = 0; i < 200; i++) format(i);
	}
	return 0;
}

int main(int argc, char **argv) {
	int threads = atoi(argv[2]);
	pthread_t ids[8];
	rounds = atoi(argv[1]) / threads;
	for (int i = 1; i < threads; i++) pthread_create(&ids[i], 0, work, 0);
	work(0);
	for (int i = 1; i < threads; i++) pthread_join(ids[i], 0);
}
