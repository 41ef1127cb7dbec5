/* Stops a process's other threads before its end or its exec. The kernel would end them between two
 * counters, and their last instructions would be missing.
 *
 * A thread is settled while its count is all in shared memory: in a system call, before its start,
 * and once STOP_SIGNAL has brought it to the dispatcher. */
#ifndef TRANSLATOR_SYSTEM_STOPS_H
#define TRANSLATOR_SYSTEM_STOPS_H

#include <stdatomic.h>

#include "counters/translator/base/thread.h"

enum {
    /* glibc and musl keep it for themselves, and let no program block it. */
    STOP_SIGNAL = 33
};

bool stops_is_request(const siginfo_t *info);

static inline void stops_settle(struct thread *thread)
{
    /* The stopper reads this before mmrec reads the counts. */
    atomic_store_explicit(&thread->is_settled, true, memory_order_release);
}

/* Ends that state, once no stop is under way. The caller does not hold the lock. */
void stops_unsettle(struct thread *thread);

/* For the rest the caller holds the lock, which is released while they wait. */

/* Waits, settled, for the end of any stop. */
void stops_await_end(struct thread *thread);
/* Returns once the other threads are settled, or else makes the profile incomplete. */
void stops_begin(struct thread *thread);
/* After an exec that has failed. The tries of one that signals interrupt share one time limit. */
void stops_end(struct thread *thread, bool is_retried);

#endif
