/* A Cortex-M boot loader for an application at 0x10000. */
#include "board.h"

int main(void) {
	enum { APPLICATION = 0x10000 };
	WORD(0xe000ed08) = APPLICATION;
	__asm__ volatile("msr msp, %0; bx %1" :: "r"(WORD(APPLICATION)), "r"(WORD(APPLICATION + 4)));
	return 1;
}
