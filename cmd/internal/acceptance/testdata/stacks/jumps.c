/* Long jumps land at any level of the recursion. With ALLOCA its frames vary in size, and
   with FAULT the jumps start in a SIGSEGV handler. */
#include <alloca.h>
#include <setjmp.h>
#include "hosted.h"

static sigjmp_buf targets[64];
static int target;
static int fault_depth;
int *volatile nowhere;
char *volatile block;

#ifdef ALLOCA
#define GROW block = alloca(8 + below(w, 200))
#else
#define GROW
#endif
/* Every level above the current one has set its target. */
#define DESCEND(call) if (sigsetjmp(targets[depth], 1)) mark(w, depth); else { GROW; call; }
#ifdef FAULT
#define LEAVE fault_depth = depth; __asm__ volatile("" ::: "memory"); *nowhere = 1
#else
#define LEAVE siglongjmp(targets[target], 1)
#endif
#define DISTURB if (depth > 1) { target = depth - 1 - below(w, depth < 6 ? depth - 1 : 5); LEAVE; }
#include "walk.h"

static struct walker walker;

OWN void handler(int signal) {
	walker.path[fault_depth + 1] = 'h';
	mark(&walker, fault_depth + 1);
	siglongjmp(targets[target], 1);
}

int main(int argc, char **argv) {
	signal(SIGSEGV, handler);
	start_timer(argc);
	walk(&walker, 'm', 1, 2400);
}
