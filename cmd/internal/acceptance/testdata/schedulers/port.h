/* What a scheduler offers to work.c. */
#include "board.h"

struct task {
	long registers[36];
	volatile int alive;
#ifdef DESCRIBED
	const char *name;
	void *stack_start;
	size_t stack_size;
#endif
};
extern struct task *current;
struct task *choose(void);

void prepare(struct task *task, void *stack_top, void (*entry)(void));
void begin(void), give_way(void);

#define FUNCTION(name, code) \
	__asm__(".pushsection .text; .balign 4; .global " #name "; .type " #name ", %function\n" #name ":\n" code \
	        "\n.size " #name ", . - " #name "; .popsection")
