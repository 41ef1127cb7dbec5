/* A reader-writer lock whose readers may be interrupted by signal handlers that are readers or
 * writers themselves. */
#include "recorder/gate.h"

enum {
    SHUT = 1 << 30,
    FOR_GOOD = 1 << 29,
    INSIDE = FOR_GOOD - 1,
};

/* Above 0 on entry only in a signal handler. What it interrupted cannot leave the gate before it
 * returns, so it must not wait for that. */
static MMREC_THREAD_LOCAL volatile unsigned own_entries;

bool mmrec_gate_enter(struct mmrec_gate *gate)
{
    struct mmrec_patience patience = {0};
    for (;;) {
        own_entries++;
        uint32_t word = atomic_fetch_add(&gate->word, 1);
        if (!(word & SHUT))
            return true;
        mmrec_gate_leave(gate);
        do {
            if (gate->word & FOR_GOOD || own_entries || !mmrec_patience_wait(&patience))
                return false;
        } while (gate->word & SHUT);
    }
}

void mmrec_gate_leave(struct mmrec_gate *gate)
{
    atomic_fetch_sub(&gate->word, 1);
    own_entries--;
}

bool mmrec_gate_shut(struct mmrec_gate *gate, bool for_good)
{
    struct mmrec_patience patience = {0};
    atomic_fetch_or(&gate->word, for_good ? SHUT | FOR_GOOD : SHUT);
    while (gate->word & INSIDE)
        if (own_entries || !mmrec_patience_wait(&patience))
            return false;
    return true;
}

void mmrec_gate_reopen(struct mmrec_gate *gate)
{
    atomic_fetch_and(&gate->word, ~(uint32_t)SHUT);
}
