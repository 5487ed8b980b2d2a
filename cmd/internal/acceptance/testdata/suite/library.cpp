template <class T> T larger_of(T a, T b) { if (a > b) return a; return b; }

long larger(int a, long b) { return larger_of(a, 2) + larger_of(a, 9) + larger_of(b, 9L); }

static volatile int counter;
static inline void count_up() { counter = counter + 1; }
void count_twice() { count_up(); count_up(); }
