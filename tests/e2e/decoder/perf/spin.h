/* Functions that use a given amount of CPU time, nearly all of it in their own code. */
#ifndef TESTS_E2E_PERF_SPIN_H
#define TESTS_E2E_PERF_SPIN_H

#include <stdint.h>
#include <time.h>

static inline uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

#define SPINNER(name, milliseconds)                                                 \
    static __attribute__((noinline)) void name(void)                                \
    {                                                                               \
        const uint64_t end =                                                        \
            read_clock(CLOCK_THREAD_CPUTIME_ID) + (milliseconds)*UINT64_C(1000000); \
        while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)                           \
            for (volatile int turn = 0; turn < 20000; turn++)                       \
                continue;                                                           \
    }

#endif
