/* A reader-writer lock with bounded waits, in which neither side starves the other. */
#include "recorder/lanes/flush_lock.h"

#include <errno.h>

enum {
    SHUT = 1 << 30,
    FOR_GOOD = 1 << 29,
    INSIDE = FOR_GOOD - 1,
};

static bool try_to_enter(struct mmrec_flush_lock *flush_lock)
{
    uint32_t word = flush_lock->word;
    while (!(word & SHUT))
        if (atomic_compare_exchange_weak(&flush_lock->word, &word, word + 1))
            return true;
    return false;
}

static bool wait_to_enter(struct mmrec_flush_lock *flush_lock)
{
    struct mmrec_backoff backoff = {0};
    bool entered = false;
    flush_lock->waiting++;
    while (!entered && !(flush_lock->word & FOR_GOOD) && mmrec_backoff_wait(&backoff))
        entered = try_to_enter(flush_lock);
    flush_lock->waiting--;
    return entered;
}

static void restore_thread(const struct mmrec_flush_guard *guard)
{
    mmrec_system_restore_signals(&guard->signals);
    errno = guard->saved_errno;
}

bool mmrec_flush_lock_enter(struct mmrec_flush_lock *flush_lock, struct mmrec_flush_guard *guard,
                            bool may_wait)
{
    guard->saved_errno = errno;
    mmrec_system_block_signals(&guard->signals);
    bool entered = try_to_enter(flush_lock) || (may_wait && wait_to_enter(flush_lock));
    if (!entered)
        restore_thread(guard);
    mmrec_system_note_acquire();
    return entered;
}

void mmrec_flush_lock_leave(struct mmrec_flush_lock *flush_lock,
                            const struct mmrec_flush_guard *guard)
{
    flush_lock->word--;
    restore_thread(guard);
}

bool mmrec_flush_lock_shut(struct mmrec_flush_lock *flush_lock, bool for_good)
{
    struct mmrec_backoff backoff = {0};
    while (!for_good && flush_lock->waiting && mmrec_backoff_wait(&backoff))
        continue;
    flush_lock->word |= for_good ? SHUT | FOR_GOOD : SHUT;
    while (flush_lock->word & INSIDE)
        if (!mmrec_backoff_wait(&backoff))
            return false;
    return true;
}

void mmrec_flush_lock_reopen(struct mmrec_flush_lock *flush_lock)
{
    flush_lock->word &= ~(uint32_t)SHUT;
}

void mmrec_flush_lock_abandon(struct mmrec_flush_lock *flush_lock)
{
    flush_lock->word = SHUT | FOR_GOOD;
}
