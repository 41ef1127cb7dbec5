/* Waits for other threads. Each gives up after 10 seconds: the recorder never blocks for ever. */
#ifndef MMREC_OS_BACKOFF_H
#define MMREC_OS_BACKOFF_H

#include "recorder/os/system.h"

/* As mmrec_system_wait(), and returns how long the wait took, but at most `timeout`: time for
 * which the process was stopped must not count towards giving up. */
uint64_t mmrec_wait_counted(_Atomic uint32_t *word, uint32_t value, uint64_t timeout);

/* Zero it, and then: `while (!ready && mmrec_backoff_wait(&backoff))`. */
struct mmrec_backoff {
    uint64_t waited;
    unsigned rounds;
};

/* Lets others run, for longer the longer it has waited. Returns false when it is time to give up.
 */
bool mmrec_backoff_wait(struct mmrec_backoff *backoff);

/* A lock that is free when zeroed, and may be used in signal handlers and forked children. */
bool mmrec_lock_try(_Atomic uint32_t *lock);
bool mmrec_lock_take(_Atomic uint32_t *lock);
void mmrec_lock_release(_Atomic uint32_t *lock);

#endif
