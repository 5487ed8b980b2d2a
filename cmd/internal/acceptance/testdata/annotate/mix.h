static volatile unsigned sink;

static inline __attribute__((always_inline)) void mix(unsigned n) {
  for (unsigned i = 0; i < n; i++) sink = sink * 31 + i; /* HOT */
}
