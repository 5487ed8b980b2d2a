// Calls functions of the C library in each way that dynamic linking can hide.
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static char text[100] = "hello, world", copy[100];
static size_t (*volatile measure)(const char *, size_t) = strnlen;

static int compare(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

__attribute__((noinline)) void sort(char *letters) { qsort(letters, 5, 1, compare); }

int main(void) {
    size_t sum = 0;
    struct timespec now;
    for (int i = 0; i < 10; i++) {
        sum += bcmp(text, copy, 9); // an alias of memcmp
        sum += measure(text, 50);
        free(strdup(text));
        memcpy(copy, text, 50);
        sum += strlen(copy);
        sum += labs(i);
        sort(copy);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return sum == 0;
}
