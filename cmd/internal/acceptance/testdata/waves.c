/* Two waves of three threads, so that QEMU reuses its CPU numbers. */
#include <pthread.h>
#include "counted.h"

volatile int sink;

COUNTED void leaf(void) { sink++; }
COUNTED void *first(void *unused) { for (int i = 0; i < 1000; i++) leaf(); return 0; }
COUNTED void *second(void *unused) { for (int i = 0; i < 700; i++) leaf(); return 0; }

void wave(void *(*work)(void *)) {
	pthread_t ids[3];
	for (int i = 0; i < 3; i++) pthread_create(&ids[i], 0, work, 0);
	for (int i = 0; i < 3; i++) pthread_join(ids[i], 0);
}

int main(void) {
	wave(first);
	wave(second);
	puts("first leaf 3000\nsecond leaf 2100");
}
