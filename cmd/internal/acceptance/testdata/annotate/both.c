static volatile unsigned sink;

static inline __attribute__((always_inline)) void step(void) {
  sink = sink * 31 + 1;
}

static void (*volatile pointer)(void) = step;

int main(void)
{
  step();
  pointer();
  return 0;
}
