/* Exceptions pass destructors, and are caught or thrown again at any level of the recursion. */
extern "C" {
#include "hosted.h"
}

struct walker;
extern "C" void mark(walker *w, int depth);

struct marker {
	walker *w;
	int depth;
	__attribute__((always_inline)) ~marker() { mark(w, depth); __asm__ volatile(""); }
};

#define ENTER marker on_leaving{w, depth}
#define DESCEND(call) \
	if (depth > 1 && below(w, 2)) call; \
	else try { call; } catch (int) { mark(w, depth); if (depth > 1 && below(w, 3) == 0) throw; }
#define DISTURB if (depth > 1 && below(w, 2)) throw depth
extern "C" {
#include "walk.h"
}

int main(int argc, char **argv) {
	static walker w;
	start_timer(argc);
	walk(&w, 'm', 1, 1500);
}
