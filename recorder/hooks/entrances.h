/* A lane's table of the places that call the entry hook. A function has one for its own body and
 * one for each copy that was inlined. Each says all that the quick path needs to know. */
#ifndef MMREC_HOOKS_ENTRANCES_H
#define MMREC_HOOKS_ENTRANCES_H

#include "recorder/system.h"

struct mmrec_entrance {
    uintptr_t place; /* the hook's return address, or 0 in a free entry */
    uintptr_t function;
    uintptr_t outer; /* the function that it is inlined in, or 0 */
    uint32_t id;
    /* In bytes above the stack pointer: where a caller's stack pointer is at least, and where the
     * function's own is taken to be. */
    uint16_t reach;
    uint16_t lift;
};

struct mmrec_entrances {
    struct mmrec_entrance *entries;
    size_t mask;
    size_t count;
};

bool mmrec_entrances_init(struct mmrec_entrances *table);
void mmrec_entrances_finish(struct mmrec_entrances *table);
void mmrec_entrances_clear(struct mmrec_entrances *table);

/* Adds or replaces an entrance, unless there is no memory for it. */
void mmrec_entrances_put(struct mmrec_entrances *table, const struct mmrec_entrance *entrance);

/* The entrance, or else the free entry where it belongs. A compiler may merge the calls for two
 * functions into one, so the place alone is no key. */
static inline struct mmrec_entrance *mmrec_entrances_probe(const struct mmrec_entrances *table,
                                                           uintptr_t place, uintptr_t function)
{
    for (size_t at = (size_t)(place * UINT64_C(0x9E3779B97F4A7C15) >> 36);; at++) {
        struct mmrec_entrance *entry = &table->entries[at & table->mask];
        if (MMREC_LIKELY(entry->place == place && entry->function == function) || !entry->place)
            return entry;
    }
}

#endif
