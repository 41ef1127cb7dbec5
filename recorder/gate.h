/* Keeps threads from changing buffers and lanes while a profile is flushed or closed. Passing
 * through costs two atomic additions, once per page; events inside a page never come here. */
#ifndef MMREC_GATE_H
#define MMREC_GATE_H

#include "recorder/system.h"

struct mmrec_gate {
    _Atomic uint32_t word; /* how many are inside, and whether it is shut */
};

/* Waits out a flush. False means that the profile is closed, or that waiting is not possible. */
bool mmrec_gate_enter(struct mmrec_gate *gate);
void mmrec_gate_leave(struct mmrec_gate *gate);

/* Shuts the gate, and returns whether everyone inside has left. One caller at a time. */
bool mmrec_gate_shut(struct mmrec_gate *gate, bool for_good);
void mmrec_gate_reopen(struct mmrec_gate *gate);

#endif
