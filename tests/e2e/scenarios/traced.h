/* What lets one program run under every engine. The tests record the functions named t_* or t::*.
 */
#ifndef TESTS_SCENARIOS_TRACED_H
#define TESTS_SCENARIOS_TRACED_H

#include <stdio.h>

/* Keeps the optimiser from inlining, cloning or merging a function. */
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif
/* Only the engines that the compiler serves, and the samplers, can see such a function. */
#define INLINED static inline __attribute__((always_inline))

#ifdef WITH_SCOPES
#include <mmrec.h>
#define SCOPE() MMREC_FUNCTION()
#else
#define SCOPE() ((void)0)
#endif

#ifdef WITH_SAMPLES
#include "../record/timers/programs/burn.h"
static BURNER(burn)
#else
#define burn(milliseconds) ((void)0)
#endif

    /* An increment after a call keeps that from becoming a tail call. */
    static __thread volatile int sink;

/* The only function that takes time, so the samplers must find each path to it. */
WHOLE void t_leaf(void)
{
    SCOPE();
    burn(40);
    sink++;
}

/* After a jump, its frame reaches below every frame that was left. */
WHOLE void t_large(void)
{
    SCOPE();
    volatile char room[4096];
    room[0] = 0;
    sink += room[0];
}

/* For main() to return. The tests compare the output with that of a run without mmrec. */
static inline int finish(void)
{
    printf("%d\n", sink);
    return 0;
}

#endif
