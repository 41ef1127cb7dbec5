/* A reader-writer lock with bounded waits, in which neither side starves the other. */
#include "recorder/lanes/flush_lock.h"

#include <errno.h>

enum {
    SHUT = 1 << 30,
    FOR_GOOD = 1 << 29,
    INSIDE = FOR_GOOD - 1,
};

static bool try_to_enter(struct mmrec_gate *gate)
{
    uint32_t word = gate->word;
    while (!(word & SHUT))
        if (atomic_compare_exchange_weak(&gate->word, &word, word + 1))
            return true;
    return false;
}

static bool wait_to_enter(struct mmrec_gate *gate)
{
    struct mmrec_patience patience = {0};
    bool entered = false;
    gate->waiting++;
    while (!entered && !(gate->word & FOR_GOOD) && mmrec_patience_wait(&patience))
        entered = try_to_enter(gate);
    gate->waiting--;
    return entered;
}

static void end_pass(const struct mmrec_pass *pass)
{
    mmrec_system_restore_signals(&pass->signals);
    errno = pass->saved_errno;
}

bool mmrec_gate_enter(struct mmrec_gate *gate, struct mmrec_pass *pass, bool may_wait)
{
    pass->saved_errno = errno;
    mmrec_system_block_signals(&pass->signals);
    bool entered = try_to_enter(gate) || (may_wait && wait_to_enter(gate));
    if (!entered)
        end_pass(pass);
    mmrec_system_note_acquire();
    return entered;
}

void mmrec_gate_leave(struct mmrec_gate *gate, const struct mmrec_pass *pass)
{
    gate->word--;
    end_pass(pass);
}

bool mmrec_gate_shut(struct mmrec_gate *gate, bool for_good)
{
    struct mmrec_patience patience = {0};
    while (!for_good && gate->waiting && mmrec_patience_wait(&patience))
        continue;
    gate->word |= for_good ? SHUT | FOR_GOOD : SHUT;
    while (gate->word & INSIDE)
        if (!mmrec_patience_wait(&patience))
            return false;
    return true;
}

void mmrec_gate_reopen(struct mmrec_gate *gate)
{
    gate->word &= ~(uint32_t)SHUT;
}

void mmrec_gate_abandon(struct mmrec_gate *gate)
{
    gate->word = SHUT | FOR_GOOD;
}
