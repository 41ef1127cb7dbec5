/* Polling with a back-off, and a lock that sleeps. A thousand waiting threads must leave the
 * flusher enough of the processors to serve them. */
#include "recorder/waiting.h"

#include <errno.h>
#include <sched.h>

#include "counters/clock.h"

#define LONGEST_WAIT (10000 * MMREC_MILLISECOND)
#define SHORTEST_SLEEP (MMREC_MILLISECOND / 20)

enum {
    YIELDING_ROUNDS = 4
};

enum lock_state {
    FREE,
    HELD,
    CONTENDED,
};

bool mmrec_patience_wait(struct mmrec_patience *patience)
{
    if (patience->rounds < YIELDING_ROUNDS) {
        patience->rounds++;
        MMREC_MARKED(sched_yield, sched_yield());
        return true;
    }
    uint64_t now = mmrec_monotonic_now();
    if (!patience->since)
        patience->since = now;
    uint64_t waited = now - patience->since;
    if (waited >= LONGEST_WAIT)
        return false;
    _Atomic uint32_t never_woken = 0;
    mmrec_system_wait(&never_woken, 0, SHORTEST_SLEEP + waited / 8);
    return true;
}

bool mmrec_lock_try(_Atomic uint32_t *lock)
{
    uint32_t state = FREE;
    if (atomic_load_explicit(lock, memory_order_relaxed) != FREE ||
        !atomic_compare_exchange_strong(lock, &state, HELD))
        return false;
    mmrec_system_note_acquire();
    return true;
}

bool mmrec_lock_take(_Atomic uint32_t *lock)
{
    if (mmrec_lock_try(lock))
        return true;
    int saved_errno = errno;
    uint64_t since = mmrec_monotonic_now(), waited;
    bool is_taken;
    while (!(is_taken = atomic_exchange(lock, CONTENDED) == FREE) &&
           (waited = mmrec_monotonic_now() - since) < LONGEST_WAIT)
        mmrec_system_wait(lock, CONTENDED, LONGEST_WAIT - waited);
    mmrec_system_note_acquire();
    errno = saved_errno;
    return is_taken;
}

void mmrec_lock_release(_Atomic uint32_t *lock)
{
    mmrec_system_note_release();
    if (atomic_exchange(lock, FREE) == CONTENDED)
        mmrec_system_wake(lock, 1);
}
