/* Keeps threads from changing buffers and lanes while a profile is flushed or closed. A thread
 * enters the lock once per extent; events inside an extent never do. */
#ifndef MMREC_LANES_FLUSH_LOCK_H
#define MMREC_LANES_FLUSH_LOCK_H

#include "recorder/os/backoff.h"

struct mmrec_flush_lock {
    _Atomic uint32_t word; /* how many are inside, and whether it is shut */
    _Atomic uint32_t waiting;
};

/* What a thread restores when it leaves the lock. Inside the lock signals are blocked, so that
 * no handler can wait for its own thread or jump out, and errno is kept. */
struct mmrec_flush_guard {
    sigset_t signals;
    int saved_errno;
};

/* False means that the profile is closed, or is being flushed for longer than the caller waits. */
bool mmrec_flush_lock_enter(struct mmrec_flush_lock *flush_lock, struct mmrec_flush_guard *guard,
                            bool may_wait);
void mmrec_flush_lock_leave(struct mmrec_flush_lock *flush_lock,
                            const struct mmrec_flush_guard *guard);

/* Shuts the flush lock, and returns whether everyone inside has left. One caller at a time. */
bool mmrec_flush_lock_shut(struct mmrec_flush_lock *flush_lock, bool for_good);
void mmrec_flush_lock_reopen(struct mmrec_flush_lock *flush_lock);

/* Shuts the lock for good in a forked child, which has none of the threads that were inside. */
void mmrec_flush_lock_abandon(struct mmrec_flush_lock *flush_lock);

#endif
