/* Uses user time, under the name of the function that asks for it. */
#ifndef TESTS_TIMERS_BURN_H
#define TESTS_TIMERS_BURN_H

#include <time.h>

/* About 100 microseconds, with no system call. */
__attribute__((always_inline)) static inline void spin(void)
{
    unsigned long value = 1;
    for (int i = 0; i < 100000; i++) {
        value *= value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static inline long long thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Defines `void name(int milliseconds)`. */
#define BURNER(name)                                              \
    __attribute__((noinline)) void name(int milliseconds)         \
    {                                                             \
        long long end = thread_time() + milliseconds * 1000000LL; \
        while (thread_time() < end)                               \
            spin();                                               \
    }

#endif
