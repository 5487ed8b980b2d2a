/* An AArch64 guest that maps itself and goes on in user mode. With SWITCHES, its system calls set the page table. */
#include "board.h"

#define set(name, v) __asm__ volatile("msr " #name ", %0; isb" :: "r"((long)(v)) : "memory")
enum { MODE = 0x3c0 };

/* Devices, and then memory. User mode may run that, though not read it. */
static long table[512] __attribute__((aligned(4096))) = {0x401, 0x40000405};

void svc_handler(void) {
	static int count;
#ifdef SWITCHES
	set(ttbr0_el1, table);
#endif
	if (++count == 4) finish(0);
}
__asm__(".pushsection .text; .type calls, %function; calls: svc 0; b calls; .size calls, 8; .popsection");
void calls(void);

int main(void) {
	set(mair_el1, 0xff00);
	set(tcr_el1, 1 << 23 | 25);
	set(ttbr0_el1, table);
	set(sctlr_el1, 0x30d00801);
	set(spsr_el1, MODE);
	set(elr_el1, calls);
	__asm__ volatile("eret");
	return 1;
}
