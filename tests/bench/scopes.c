/* Times one way of spending an empty scope, and prints nanoseconds per scope as JSON.
 *
 *     scopes MODE THREADS SCOPES_PER_THREAD DIRECTORY
 *
 * The times include starting, and stopping with everything written. */
#include <mmrec.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_THREADS = 64
};

static long rounds;

static void *read_clock_twice(void *unused)
{
    for (long i = rounds; i > 0; i--) {
#ifdef __x86_64__
        __asm__ volatile("rdtsc\n\trdtsc" : : : "rax", "rdx");
#else
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    }
    return unused;
}

static void *empty_scopes(void *unused)
{
    for (long i = rounds; i > 0; i--) {
        MMREC_SCOPE("empty");
    }
    return unused;
}

static void *scopes_with_a_number(void *unused)
{
    for (long i = rounds; i > 0; i--) {
        MMREC_SCOPE_NUMBER("empty", i);
    }
    return unused;
}

static void *counts(void *unused)
{
    for (long i = rounds; i > 0; i--)
        MMREC_COUNT("bumps", 1);
    return unused;
}

static const struct mode {
    const char *name;
    void *(*run)(void *);
    int records;
} modes[] = {
    {"floor", read_clock_twice, 0},      {"off", empty_scopes, 0}, {"scope", empty_scopes, 1},
    {"number", scopes_with_a_number, 1}, {"count", counts, 1},
};

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    const struct mode *mode = NULL;
    for (size_t i = 0; argc == 5 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            mode = &modes[i];
    long thread_count = mode ? strtol(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS) {
        fprintf(stderr, "usage: scopes MODE THREADS SCOPES_PER_THREAD DIRECTORY\n");
        return 2;
    }
    rounds = strtol(argv[3], NULL, 10);

    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    if (mode->records && mmrec_start(argv[4], NULL))
        return 1;
    pthread_t threads[MOST_THREADS];
    for (long i = 1; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, mode->run, NULL))
            return 1;
    mode->run(NULL);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    if (mmrec_stop())
        return 1;
    wall = seconds(CLOCK_MONOTONIC) - wall;
    cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    printf("{\"wall\": %f, \"cpu\": %f}\n", wall * 1e9 / (double)rounds,
           cpu * 1e9 / (double)(rounds * thread_count));
    return 0;
}
