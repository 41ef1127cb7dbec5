/* Scopes around known numbers of instructions. */
#ifndef TESTS_LOOPS_H
#define TESTS_LOOPS_H

#include <mmrec.h>

#include <stddef.h>

/* Two instructions a round. */
static inline void spin(long rounds)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\n\tjnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(rounds) : : "cc");
#else
    while (--rounds)
        __asm__ volatile("");
#endif
}

/* Scopes "loop" with the arguments 1000, 10000, ... 10^7: the instructions in each. */
static inline void *run_loops(void *unused)
{
    for (long instructions = 1000; instructions <= 10000000; instructions *= 10) {
        MMREC_SCOPE_NUMBER("loop", instructions);
        spin(instructions / 2);
    }
    return unused;
}

#endif
