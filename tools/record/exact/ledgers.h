/* Reads a process's contexts and shadow stacks from its memory file; see counters/exact/ledger.h.
 * No address in there is trusted. */
#ifndef TOOLS_RECORD_EXACT_LEDGERS_H
#define TOOLS_RECORD_EXACT_LEDGERS_H

#include "tools/record/exact/code_map.h"

/* Where a ledger or a thread is in the shared memory. */
struct shared_address {
    uint64_t address;
    uint32_t thread; /* the id that the profile has for it */
};

/* `count` runs of a block ended after `done` of its instructions. */
struct block_stop {
    uint32_t block, done;
    uint64_t count;
    uint32_t next; /* of the same context, or 0 */
};

/* A context of the program's own code that is full, a lump, flat or a total. */
struct ledger_context {
    uint64_t address;
    uint64_t cost;         /* of a lump, of what a full context was as one, or of a total */
    const uint64_t *slots; /* of a full or a flat context; or NULL */
    uint32_t parent;       /* an earlier context; or 0 for a root */
    uint32_t region;       /* or 0 for a root */
    uint32_t slot;         /* in the parent */
    uint32_t stops;        /* the first, or 0 */
    uint32_t thread;
    uint8_t kind;
};

/* The first item of each array is unused. */
struct ledgers {
    const struct code_map *map;
    const uint8_t *memory;
    size_t size;
    GArray *contexts; /* of struct ledger_context */
    GArray *stops;    /* of struct block_stop */
    bool is_sound;    /* all that was read makes sense, which it need not while the process runs */
};

/* `addresses` has a struct shared_address for each ledger. The map must outlast the result. */
struct ledgers *ledgers_read(int file, const struct code_map *map, const GArray *addresses);
void ledgers_destroy(struct ledgers *ledgers);

/* Counts the open frames of a thread that has not ended, and returns its count of instructions. */
uint64_t ledgers_close_thread(struct ledgers *ledgers, uint64_t address);

#endif
