/* Fibers switch straight to each other or, with MIGRATE, to whichever thread resumed them. */
#include <pthread.h>
#include <ucontext.h>
#include "hosted.h"

struct walker;
static void yield(struct walker *w);
#define DISTURB yield(w)
#include "walk.h"

enum { fibers = 8, threads = 3 };
static struct fiber {
	struct walker walker;
	ucontext_t context, *thread;
	int running, ended;
	char stack[1 << 17];
} all[fibers];
static ucontext_t scheduler;

static void yield(struct walker *w) {
	struct fiber *self = (struct fiber *)w;
#ifdef MIGRATE
	swapcontext(&self->context, self->thread);
#else
	struct fiber *next = &all[below(w, fibers)];
	if (next != self && !next->ended) swapcontext(&self->context, &next->context);
#endif
}

static void end(struct fiber *self) {
	self->ended = 1;
#ifdef MIGRATE
	setcontext(self->thread);
#endif
}

OWN void even_fiber(int i) { walk(&all[i].walker, 'e', i, 300); end(&all[i]); }
OWN void odd_fiber(int i) { walk(&all[i].walker, 'o', i, 300); end(&all[i]); }

/* Takes turns with the other threads to resume every fiber, until all have ended. */
static void *schedule(void *context) {
	static unsigned turn;
	static int ended;
	while (__atomic_load_n(&ended, __ATOMIC_SEQ_CST) < fibers) {
		struct fiber *f = &all[__atomic_fetch_add(&turn, 1, __ATOMIC_SEQ_CST) % fibers];
		if (__atomic_exchange_n(&f->running, 1, __ATOMIC_SEQ_CST)) {
			usleep(100);
			continue;
		}
		f->thread = context;
		if (!f->ended) swapcontext(context, &f->context);
		if (f->ended) __atomic_fetch_add(&ended, 1, __ATOMIC_SEQ_CST);
		else __atomic_store_n(&f->running, 0, __ATOMIC_SEQ_CST);
#ifdef MIGRATE
		usleep(10); /* so that another thread goes on, also on one processor */
#endif
	}
	return 0;
}

int main(int argc, char **argv) {
	start_timer(argc);
	for (int i = 0; i < fibers; i++) {
		ucontext_t *context = &all[i].context;
		getcontext(context);
		context->uc_stack = (stack_t){.ss_sp = all[i].stack, .ss_size = sizeof all[i].stack};
		context->uc_link = &scheduler;
		makecontext(context, (void (*)(void))(i % 2 ? odd_fiber : even_fiber), 1, i);
	}
#ifdef MIGRATE
	static ucontext_t contexts[threads];
	pthread_t ids[threads];
	for (int i = 0; i < threads; i++) pthread_create(&ids[i], 0, schedule, &contexts[i]);
	for (int i = 0; i < threads; i++) pthread_join(ids[i], 0);
#else
	schedule(&scheduler);
#endif
}
