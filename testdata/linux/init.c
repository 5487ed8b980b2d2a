/* The only program of a small Linux system. As init it runs itself as "job", N times if the kernel's line has JOBS=N. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNTED __attribute__((noipa))

static volatile int signals;

COUNTED static void on_signal(int number) { signals += number; }

COUNTED static void *open_pipes(void *unused) {
    for (int i = 0; i < 100; i++) {
        int ends[2];
        if (pipe(ends) != 0) {
            abort();
        }
        close(ends[0]);
        close(ends[1]);
    }
    return unused;
}

COUNTED static int job(void) {
    pthread_t other;
    pthread_create(&other, NULL, open_pipes, NULL);
    signal(SIGUSR1, on_signal);
    for (int i = 0; i < 5; i++) {
        raise(SIGUSR1);
    }
    return pthread_join(other, NULL);
}

int main(int count, char **arguments) {
    if (count > 0 && strcmp(arguments[0], "job") == 0) {
        return job();
    }
    const char *jobs = getenv("JOBS");
    for (int left = jobs ? atoi(jobs) : 1; left > 0; left--) {
        if (fork() == 0) {
            execl("/job", "job", (char *)NULL);
            abort();
        }
        wait(NULL);
    }
    puts("done");
    // An init that ends makes the kernel panic.
    return getenv("PANIC") ? 1 : reboot(RB_POWER_OFF);
}
