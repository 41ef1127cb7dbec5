/* Times one way of spending an empty scope, and prints the result as JSON.
 *
 *     scopes MODE THREADS SCOPES_PER_THREAD DIRECTORY [tail]
 *
 * "wall" and "cpu" are nanoseconds per scope, and include starting, and stopping with everything
 * written. With `tail`, one thread times each scope by itself. */
#include <mmrec.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_THREADS = 64
};

/* One scope of another tracer, where that is linked in. */
void peer_scope(long number) __attribute__((weak));

static long rounds;
static unsigned *latencies;

static long long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void read_clock_twice(void)
{
#ifdef __x86_64__
    __asm__ volatile("rdtsc\n\trdtsc" : : : "rax", "rdx");
#else
    nanoseconds(CLOCK_MONOTONIC);
    nanoseconds(CLOCK_MONOTONIC);
#endif
}

#define LOOP(name, scope)                                       \
    static void *name(void *unused)                             \
    {                                                           \
        long long before = nanoseconds(CLOCK_MONOTONIC), after; \
        for (long i = latencies ? rounds : 0; i > 0; i--) {     \
            {                                                   \
                scope;                                          \
            }                                                   \
            after = nanoseconds(CLOCK_MONOTONIC);               \
            latencies[i - 1] = (unsigned)(after - before);      \
            before = after;                                     \
        }                                                       \
        for (long i = latencies ? 0 : rounds; i > 0; i--) {     \
            scope;                                              \
        }                                                       \
        return unused;                                          \
    }

static const char *const paths[] = {"src/main.c", "src/parser/lexer.c", "include/mmrec.h",
                                    "src/back_end/register_allocator.c"};

LOOP(floors, read_clock_twice())
LOOP(empty_scopes, MMREC_SCOPE("empty"))
LOOP(scopes_with_a_number, MMREC_SCOPE_NUMBER("empty", i))
LOOP(scopes_with_a_text, MMREC_SCOPE_ARGS("empty", paths[i & 3]))
LOOP(counts, MMREC_COUNT("bumps", 1))
LOOP(peer_scopes, peer_scope(i))

static const struct mode {
    const char *name;
    void *(*run)(void *);
    int records;
} modes[] = {
    {"floor", floors, 0},
    {"off", empty_scopes, 0},
    {"scope", empty_scopes, 1},
    {"number", scopes_with_a_number, 1},
    {"text", scopes_with_a_text, 1},
    {"count", counts, 1},
    {"peer", peer_scopes, 0},
};

static int compare_latencies(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

static int run(const struct mode *mode, long thread_count, const char *directory)
{
    if (mode->records && mmrec_start(directory, NULL))
        return 1;
    pthread_t threads[MOST_THREADS];
    for (long i = 1; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, mode->run, NULL))
            return 1;
    mode->run(NULL);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return mmrec_stop();
}

int main(int argc, char **argv)
{
    const struct mode *mode = NULL;
    for (size_t i = 0; argc >= 5 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            mode = &modes[i];
    long thread_count = mode ? strtol(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > (argc > 5 ? 1 : MOST_THREADS)) {
        fprintf(stderr, "usage: scopes MODE THREADS SCOPES_PER_THREAD DIRECTORY [tail]\n");
        return 2;
    }
    rounds = strtol(argv[3], NULL, 10);
    if (argc > 5) {
        if (!(latencies = malloc(rounds * sizeof *latencies)))
            return 1;
        memset(latencies, 0xFF, rounds * sizeof *latencies); /* takes its page faults now */
    }

    long long wall = -nanoseconds(CLOCK_MONOTONIC), cpu = -nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    if (run(mode, thread_count, argv[4]))
        return 1;
    wall += nanoseconds(CLOCK_MONOTONIC);
    cpu += nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    printf("{\"wall\": %f, \"cpu\": %f", (double)wall / (double)rounds,
           (double)cpu / (double)(rounds * thread_count));
    if (latencies) {
        qsort(latencies, rounds, sizeof *latencies, compare_latencies);
        printf(", \"p99.99\": %u, \"maximum\": %u", latencies[rounds - 1 - rounds / 10000],
               latencies[rounds - 1]);
    }
    puts("}");
    return 0;
}
