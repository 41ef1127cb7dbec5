/* A region is the translated code of one function, with any code that it jumps to and that is no
 * other function's. counters/exact/ledger.h explains its blocks and slots.
 *
 * A region is retired when its code changes or its slots run out. Threads may go on running it, but
 * nothing enters it again, and the dispatcher moves each frame on to a new region. */
#ifndef TRANSLATOR_CODE_REGIONS_H
#define TRANSLATOR_CODE_REGIONS_H

#include "counters/translator/code/mappings.h"

/* How a block's translation has an instruction about to run. A signal is delivered only there. */
struct step {
    uint8_t length : 4;   /* of the program's instruction */
    uint8_t held : 2;     /* enum held */
    uint8_t borrowed : 2; /* 0, or the register from RSP up whose value is in spill[0] */
    uint8_t distance;     /* in translated bytes, from the step before or the block's start */
};

struct block {
    struct exact_link link; /* the key is its address */
    const uint8_t *code;
    const struct block *earlier; /* in its chunk */
    const struct block *first_child;
    const struct critical_section *section; /* or NULL */
    uint64_t callee; /* of a direct call, or what an indirect one expects; or 0 */
    uint32_t number;
    uint32_t potential;
    uint16_t size;     /* of the program's code */
    uint16_t reach;    /* of the translated code in which the program may fault */
    uint32_t slot;     /* the offset of that of a rep instruction, or of a direct call */
    uint8_t count;     /* of instructions */
    uint8_t extra;     /* instructions of a PLT stub */
    uint8_t held;      /* at its start */
    uint8_t stale;     /* likewise; see struct emitter */
    uint8_t copied;    /* instructions in it and its ancestors that repeat those of other blocks */
    uint8_t last_kind; /* enum instruction_kind */
    bool needs_flags : 1; /* after its call */
    bool saves_flags : 1; /* its indirect branch does, in the thread's `jump_flags` */
    bool loads_stack : 1; /* rsp has been loaded since the last call or conditional branch */
    struct step steps[];
};

static inline uint64_t block_address(const struct block *block)
{
    return block->link.key;
}

static inline uint32_t block_end_potential(const struct block *block)
{
    return block->potential + block->count + block->extra;
}

/* A root of a region. Code runs from there with nothing held. */
struct entry {
    struct exact_link link;
    const uint8_t *shortcut; /* `code` if code/stubs.S may go there without the dispatcher */
    const uint8_t *code;
    uint8_t *prologue; /* for direct calls, or NULL until one is linked */
    uint8_t *landing;  /* for indirect jumps */
    struct entry *older;
    bool needs_flags;   /* a call comes through the dispatcher, which keeps them */
    uint8_t flags_read; /* as in struct flags_need */
};
CHECK_OFFSET(entry, shortcut, ENTRY_SHORTCUT);

struct region {
    struct exact_link link;
    struct extent extent;
    uint64_t lowest, highest; /* of all the code that it has translated */
    uint32_t number;
    uint32_t capacity, used; /* of slots */
    uint32_t rewrites;       /* how often its volatile code has changed */
    struct block **sites;    /* for each slot of a call or a tail call */
    struct entry *entries;
    int32_t *landings; /* for each byte of the extent, as offsets; NULL without indirect jumps */
    struct chunk *chunk;
    struct region *older;
    bool is_retired;
    bool keeps_flags; /* a caller reads the flags that it returns with */
};

static inline bool region_holds(const struct region *region, uint64_t address)
{
    return address >= region->extent.start && address < region->extent.end;
}

/* The region that is entered at an executable address. */
struct region *regions_find(uint64_t address);

/* Whether it is live, and has the slots for one more block. */
bool region_has_room(const struct region *region);
/* Describes a new slot to mmrec, and returns its offset in bytes. */
int32_t region_add_slot(struct region *region, enum exact_slot_use use, const struct block *block,
                        uint64_t target);

void region_retire(struct region *region);
/* Retires each region with code in a range, and returns whether there was one. */
bool regions_retire(uint64_t start, uint64_t end);

/* Where the prologue has the top byte of its region's number. */
enum {
    PROLOGUE_NUMBER_TOP = 12
};

/* The module and the place of an executable address, as mmrec takes them. */
uint64_t regions_find_place(uint64_t address, uint32_t *module);

#endif
