/* Where the program needs its arithmetic flags. Counters, calls and returns change them, and
 * keeping them costs time, so the translator keeps them only where a search of the code ahead finds
 * a use.
 *
 * The search cannot see past an indirect branch. It notes each one that dropped flags reach, and
 * the dispatcher makes the profile invalid if that branch's target reads them. The caller holds the
 * lock. */
#ifndef TRANSLATOR_CODE_FLAGS_H
#define TRANSLATOR_CODE_FLAGS_H

#include "counters/translator/code/regions.h"
#include "counters/translator/x86/effects.h"

/* On an edge, flags are cheap to keep. Across a call or a return that takes the dispatcher. */
enum crossing {
    CROSSING_EDGE,
    CROSSING_CALL,
};

struct flags_need {
    bool is_kept; /* or else the caller drops them */
    uint8_t read; /* the enum flag_set that decide something, unlike those that pushf only saves */
};

/* For code of a region, from an address on. */
struct flags_need flags_find_need(const struct region *region, uint64_t address,
                                  enum crossing crossing);

/* Whether an indirect branch that ends at `end` goes through the GOT, and so to a function, for
 * which the ABI leaves the flags undefined. Only a PLT's jumps use a writable part of the GOT. */

bool flags_is_through_got(const struct instruction *branch, uint64_t end);

/* Those that may not be the program's own after a block's call or jump. */
unsigned flags_find_lost(const struct block *block);

/* Makes the profile invalid if the code at an entry reads flags that the thread has lost. */
void flags_check(const struct thread *thread, const struct entry *entry);

#endif
