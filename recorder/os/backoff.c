/* Polling with a back-off, and a lock that sleeps. A thousand waiting threads must leave the
 * flusher enough of the processors to serve them. */
#include "recorder/os/backoff.h"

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

uint64_t mmrec_wait_counted(_Atomic uint32_t *word, uint32_t value, uint64_t timeout)
{
    uint64_t since = mmrec_monotonic_now();
    mmrec_system_wait(word, value, timeout);
    return mmrec_smaller(mmrec_monotonic_now() - since + 1, timeout);
}

bool mmrec_backoff_wait(struct mmrec_backoff *backoff)
{
    if (backoff->rounds < YIELDING_ROUNDS) {
        backoff->rounds++;
        MMREC_MARKED(sched_yield, sched_yield());
        return true;
    }
    if (backoff->waited >= LONGEST_WAIT)
        return false;
    _Atomic uint32_t never_woken = 0;
    backoff->waited += mmrec_wait_counted(&never_woken, 0, SHORTEST_SLEEP + backoff->waited / 8);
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
    bool is_taken;
    for (uint64_t waited = 0;
         !(is_taken = atomic_exchange(lock, CONTENDED) == FREE) && waited < LONGEST_WAIT;)
        waited += mmrec_wait_counted(lock, CONTENDED, LONGEST_WAIT / 10);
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
