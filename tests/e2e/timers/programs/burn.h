/* Uses user time, under the name of the function that asks for it. */
#ifndef TESTS_TIMERS_BURN_H
#define TESTS_TIMERS_BURN_H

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

/* Defines `void name(int milliseconds)`. It reads no CPU clock: on a busy machine that would make
 * the thread give up its CPU between ticks, and get few samples. */
#define BURNER(name)                                      \
    __attribute__((noinline)) void name(int milliseconds) \
    {                                                     \
        for (int i = 0; i < 8 * milliseconds; i++)        \
            spin();                                       \
    }

#endif
