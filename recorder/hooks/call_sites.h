/* A lane's table of the places that call the entry hook. A function has one for its own body and
 * one for each copy that was inlined. Each says all that the quick path needs to know. */
#ifndef MMREC_HOOKS_CALL_SITES_H
#define MMREC_HOOKS_CALL_SITES_H

#include "recorder/os/system.h"

struct mmrec_call_site {
    _Alignas(32) uintptr_t place; /* the hook's return address, or 0 in a free entry */
    uintptr_t function;
    uint32_t outer; /* the low bits of the function that it is inlined in, or 0 */
    uint32_t id;
    /* In bytes above the stack pointer: where a caller's stack pointer is at least, and where the
     * function's own is taken to be. */
    uint32_t reach;
    uint32_t lift;
};

struct mmrec_call_sites {
    struct mmrec_call_site *entries;
    size_t last_offset; /* in bytes; the number of entries is a power of two */
    size_t count;
};

bool mmrec_call_sites_init(struct mmrec_call_sites *table);
void mmrec_call_sites_finish(struct mmrec_call_sites *table);
void mmrec_call_sites_clear(struct mmrec_call_sites *table);

/* Adds or replaces an entrance, unless there is no memory for it. */
void mmrec_call_sites_put(struct mmrec_call_sites *table, const struct mmrec_call_site *call_site);

/* Where the search for a place starts. */
static inline struct mmrec_call_site *mmrec_call_sites_start(const struct mmrec_call_sites *table,
                                                             uintptr_t place)
{
    uint64_t hash = (uint64_t)place * 0x61C88647 >> 16;
    return (struct mmrec_call_site *)((char *)table->entries + (hash & table->last_offset));
}

/* The entrance, or NULL. A compiler may merge the calls for two functions into one, so the place
 * alone is no key. */
static inline struct mmrec_call_site *mmrec_call_sites_find(const struct mmrec_call_sites *table,
                                                            uintptr_t place, uintptr_t function)
{
    struct mmrec_call_site *entry = mmrec_call_sites_start(table, place);
    for (; MMREC_UNLIKELY(entry->place != place || entry->function != function); entry++)
        if (!entry->place)
            return NULL;
    return entry;
}

#endif
