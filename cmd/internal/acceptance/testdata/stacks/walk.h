/* A seeded random walk through two recursive functions. Each call of mark prints the true
   stack below it, as the first letters of its functions.

   The includer defines print, and may define these before including:
     ENTER     starts each call
     DESCEND   wraps a recursive call
     DISTURB   now and then leaves the stack, or a part of it */
#define OWN __attribute__((noipa))
enum { max_depth = 24 };

struct walker {
	unsigned seed;
	int marks; /* that are left to make */
	char path[max_depth + 4];
};

static void print(const char *text, int length);
OWN void left(struct walker *w, int depth);
OWN void right(struct walker *w, int depth);

static inline unsigned below(struct walker *w, unsigned limit) {
	w->seed = w->seed * 1664525 + 1013904223;
	return (w->seed >> 16) % limit;
}

OWN void mark(struct walker *w, int depth) {
	w->marks--;
	w->path[depth + 1] = '\n';
	print(w->path, depth + 2);
}

#ifndef ENTER
#define ENTER
#endif
#ifndef DESCEND
#define DESCEND(call) call
#endif

/* A macro, as a function that calls setjmp cannot be inlined. */
#define WALK(letter) \
	w->path[depth] = letter; \
	ENTER; \
	while (w->marks > 0) { \
		unsigned choice = below(w, 16); \
		if (choice < 4) return; \
		if (choice < 8) mark(w, depth); \
		else if (choice == 8) { DISTURB; mark(w, depth); } \
		else if (depth == max_depth) continue; \
		else if (choice < 12) { DESCEND(left(w, depth + 1)); } \
		else if (choice < 15) { DESCEND(right(w, depth + 1)); } \
	}

OWN void left(struct walker *w, int depth) { WALK('l') }
OWN void right(struct walker *w, int depth) { WALK('r') }

/* Walks from the function whose letter is given. */
static inline __attribute__((always_inline)) void walk(struct walker *w, char letter, unsigned seed, int marks) {
	w->seed = seed;
	w->marks = marks;
	w->path[0] = letter;
	while (w->marks > 0) left(w, 1);
}
