/* Uses user time, under the name of the function that asks for it. */
#ifndef TESTS_TIMERS_BURN_H
#define TESTS_TIMERS_BURN_H

#include <time.h>

#ifndef SPIN_TURNS /* fewer in an emulator */
#define SPIN_TURNS 100000
#endif

/* About an eighth of a millisecond. */
__attribute__((always_inline)) static inline void spin(void)
{
    unsigned long value = 1;
    for (int i = 0; i < SPIN_TURNS; i++) {
        value *= value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

/* The calling thread's time as the kernel's ticks count it. Timers take a sample at each tick of
 * USER_TICKS. Unlike CLOCK_THREAD_CPUTIME_ID, these clocks do not make a thread on a busy machine
 * give up its CPU between ticks when it reads them. */
#define USER_TICKS ((clockid_t)-3)
#define ALL_TICKS ((clockid_t)-4)
#define MILLISECOND 1000000LL

__attribute__((always_inline)) static inline long long read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

/* Defines `void name(int milliseconds)`. A call of 20 ms or more lasts for that many ticks' worth,
 * so it gets its samples on any machine and under any load. */
#define BURNER(name)                                                                     \
    __attribute__((noinline)) void name(int milliseconds)                                \
    {                                                                                    \
        long long end =                                                                  \
            milliseconds < 20 ? 0 : read_clock(USER_TICKS) + milliseconds * MILLISECOND; \
        do {                                                                             \
            for (int i = 0; i < (end ? 8 : 8 * milliseconds); i++)                       \
                spin();                                                                  \
        } while (end && read_clock(USER_TICKS) < end);                                   \
    }

#endif
