// Uses a known amount of stack on two threads. With an argument, it also handles a signal on another stack.
#include <pthread.h>
#include <signal.h>

__attribute__((noinline)) int descend(int levels) {
  volatile char room[1000];
  room[0] = levels;
  return levels > 1 ? descend(levels - 1) + room[0] : room[0];
}

void *worker(void *unused) { return (void *)(long)descend(30); }

void handler(int signal) { descend(2); }

int main(int argc, char **argv) {
  static char other[1 << 16];
  pthread_t thread;
  pthread_create(&thread, 0, worker, 0);
  pthread_join(thread, 0);
  descend(100);
  if (argc > 1) {
    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
    raise(SIGUSR1);
  }
}
