/* Copies a function to RAM that the ELF file knows nothing of, and calls the copy twice and the original once. */
#include "board.h"

COUNTED unsigned moved(unsigned x) { return (x * 77 ^ x >> 3) * (x + 5) - (x << 9 | x >> 7) * (x ^ 91); }

int main(void) {
	enum { DISTANCE = 0x400000, BYTES = 128 };
	volatile char *from = (char *)moved;
	for (int i = 0; i < BYTES; i++) from[DISTANCE + i] = from[i];
	__asm__ volatile("fence.i" ::: "memory");
	unsigned (*copy)(unsigned) = (void *)(from + DISTANCE);
	return copy(1) + copy(2) == moved(3);
}
