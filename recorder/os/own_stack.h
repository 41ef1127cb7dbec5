/* Runs the recorder's slow work on a stack of its own, so that an event takes only a few hundred
 * bytes of the program's, which may be a small signal stack or a coroutine's. */
#ifndef MMREC_OS_OWN_STACK_H
#define MMREC_OS_OWN_STACK_H

#include "recorder/os/system.h"

/* For a function whose variables, if it were inlined, would take room under its caller's other
 * calls. */
#define MMREC_OWN_FRAME __attribute__((noinline))

/* Calls job(context), with signals held. It makes system calls, so it is for work that makes some
 * anyway. The job runs in place, and so must block signals itself, on machines other than x86-64
 * and aarch64, under a sanitizer or Valgrind, and if there is no memory for a stack. */
void mmrec_own_stack_run(void (*job)(void *context), void *context);

/* Whether the caller is inside such a job, where its stack address says nothing about the
 * program's frames. */
static inline bool mmrec_own_stack_is_in_use(void)
{
    return mmrec_system_holds_signals();
}

/* Unmaps the stacks that no thread is using. */
void mmrec_own_stack_trim(void);

#endif
