/* Work whose length in instructions does not depend on the compiler. */
#ifndef TESTS_SPIN_H
#define TESTS_SPIN_H

/* Two instructions for each round, of which there is at least one. */
static inline __attribute__((always_inline)) void spin(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc", "memory");
}

#if __has_attribute(noipa)
#define WHOLE __attribute__((noipa))
#else
#define WHOLE __attribute__((noinline))
#endif

#endif
