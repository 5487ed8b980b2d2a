#include "mix.h"

__attribute__((noipa)) void once(void) { sink++; }
__attribute__((noipa)) void twice(void) { sink--; }

__attribute__((noipa)) void outer(unsigned n) {
  mix(n);
  once();
  twice();
  twice();
  if (n == 0)
    sink = 7; /* NEVER */
}

int main(void) {
  for (int i = 0; i < 10; i++) outer(10000);
  return 0;
}
