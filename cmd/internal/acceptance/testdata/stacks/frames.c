/* The walk goes down through frames that could pass for other stacks: large ones that begin with a jump table, ones
   that alloca grows, and chains of tail calls. Each of these functions has a letter, and ends in the next step. */
#include <alloca.h>
#include "hosted.h"

struct walker;
static void detour(struct walker *w, int depth);
#define DISTURB if (depth < max_depth - 4) detour(w, depth + 1)
#include "walk.h"

char *volatile block;

#define THROUGH_A_TABLE(name, letter, size) \
	OWN void name(struct walker *w, int depth, unsigned choice) { \
		char room[size]; \
		switch (choice) { \
		case 0: block = room; break; \
		case 1: block = room + w->marks % 8; break; \
		case 2: room[3] = 1; block = room + 1; break; \
		case 3: room[size - 1] = 2; block = room + 7; break; \
		case 4: room[depth] = 3; block = room + 2; break; \
		case 5: w->seed++; block = room + 9; break; \
		case 6: w->seed += 3; block = room + depth; break; \
		} \
		w->path[depth] = letter; \
		left(w, depth + 1); \
		mark(w, depth); \
		block = room; \
	}
THROUGH_A_TABLE(large, 'L', 2048)
THROUGH_A_TABLE(huge, 'H', 200000)

OWN void grown(struct walker *w, int depth) {
	w->path[depth] = 'g';
	block = alloca(1 + below(w, 60000));
	right(w, depth + 1);
	mark(w, depth);
	block = 0;
}

OWN void second(struct walker *w, int depth) {
	w->path[depth] = '2';
	large(w, depth + 1, below(w, 8));
}

void (*volatile by_pointer)(struct walker *, int) = second;

OWN void first(struct walker *w, int depth) {
	w->path[depth] = '1';
	by_pointer(w, depth + 1);
}

static inline __attribute__((always_inline)) void detour(struct walker *w, int depth) {
	unsigned choice = below(w, 4);
	if (choice == 0) large(w, depth, below(w, 8));
	else if (choice == 1) huge(w, depth, below(w, 8));
	else if (choice == 2) grown(w, depth);
	else first(w, depth);
}

static struct walker walker;

int main(int argc, char **argv) {
	start_timer(argc);
	walk(&walker, 'm', 1, 2400);
}
