/* The counts that the translator keeps in shared memory, and the code map that gives them meaning.
 *
 * A region is the translated code of one function. Its blocks form trees: a block's parent is the
 * block from which it was first reached, and a root is a place where the region is entered. Only
 * the edges outside those trees, and the exits, have counters. The rest follows from the leaves up:
 *
 *     runs(block)            = its counted edges and exits + the tree edges to its children
 *     tree edge to a block   = runs(block) - the counted edges into it
 *
 * A block's potential is the number of instructions from its root to its start. Each counted edge
 * adds the difference of potentials to its frame's cost, so that cost + potential is always the
 * number of instructions since the frame began.
 *
 * A context is a region under one stack of call sites, and has its own counters. When a thread has
 * too many contexts, a new one becomes a lump. A lump keeps only its inclusive cost, and all that
 * runs inside it counts in flat contexts, of which there is one for each region. A lump that grows
 * dear is promoted to a full context. */
#ifndef MMREC_EXACT_LEDGER_H
#define MMREC_EXACT_LEDGER_H

#include <stdint.h>

/* The code map. Regions and blocks are numbered from 1, in the order of their records. A place is
 * an offset in a module, or the address of anonymous code. */

struct exact_region {
    uint64_t place; /* of the function, or else where it was first entered */
    uint32_t module;
    uint32_t capacity; /* of slots */
};

struct exact_block {
    uint64_t place;
    uint32_t module;
    uint32_t region;
    uint32_t parent;  /* 0 for a root */
    uint16_t is_call; /* a root whose runs are calls */
    uint16_t extra;   /* instructions of a PLT stub, which count toward the last instruction */
};

enum exact_slot_use {
    EXACT_SLOT_EDGE,   /* counts the runs of an edge to `target`, or of an exit if that is 0 */
    EXACT_SLOT_REPEAT, /* counts the rounds of a rep instruction beyond the first */
    EXACT_SLOT_CALLEE, /* points to the context of a call or a tail call */
};

/* The first slots of each region are for callees without a call site. */
enum {
    EXACT_SLOT_SIGNAL,    /* a handler; or under the root, the thread's first function */
    EXACT_SLOT_CUT_STACK, /* under the root: a function whose callers are unknown */
    EXACT_FIRST_SLOT,
};

/* Describes the next slot of the block's region. */
struct exact_slot {
    uint32_t use;
    uint32_t block;
    uint64_t target; /* for a call, the `code` of the frames that it pushes */
};

/* The ledgers. mmrec treats each pointer as an address to check. */

enum exact_context_kind {
    EXACT_CONTEXT_FULL,
    EXACT_CONTEXT_LUMP,
    EXACT_CONTEXT_FLAT,
    EXACT_CONTEXT_ALIAS, /* lets an indirect call in a flat context find the callee's */
    EXACT_CONTEXT_TOTAL, /* `cost` is the total of the functions that share a name */
    /* `cost` runs of a block stopped in `parent`. The key is the block's number << 8 | how many of
     * its instructions had run. */
    EXACT_CONTEXT_STOP,
};

/* A member of one of the translator's hash tables. */
struct exact_link {
    struct exact_link *next;
    const void *owner;
    uint64_t key;
};

struct exact_context {
    struct exact_link link;
    const struct entry *entry;
    struct exact_context *older;  /* the next in its ledger */
    struct exact_context *parent; /* the caller */
    struct region *code;
    uint64_t merged; /* a lump's cost, less `cost`; for a full context, its cost as a lump */
    uint32_t slot;   /* in the parent */
    uint16_t depth;
    uint8_t kind;
    uint8_t is_hidden; /* of the dynamic linker or libmmrec, and nobody's cost */
    uint64_t region;
    uint64_t *slots;
    struct exact_context *total;
    uint64_t cost; /* grows at each return; a carry out of it makes the translator look */
};

struct exact_ledger {
    _Atomic(struct exact_context *) newest;
};

/* The upper bits of a frame's `guest`. Any of them but TAIL sends its return to the dispatcher. */
#define EXACT_FRAME_TAIL (1ULL << 63) /* the low bits count the tail calls in a row */
#define EXACT_FRAME_SIGNAL (1ULL << 62)
#define EXACT_FRAME_DETACHED (1ULL << 61) /* the caller's block has been counted as stopped */
#define EXACT_FRAME_INTERVAL (1ULL << 60) /* -f selects the function */
#define EXACT_FRAME_HIDDEN (1ULL << 59)   /* its cost is not added to its caller's */
#define EXACT_FRAME_TIMED (1ULL << 58)    /* `start` is valid */
#define EXACT_FRAME_TAGS (63ULL << 58)
/* Without these, the caller stands at the end of the block that made the call. */
#define EXACT_FRAME_UNCALLED (EXACT_FRAME_TAIL | EXACT_FRAME_SIGNAL | EXACT_FRAME_DETACHED)

/* An entry of a thread's shadow stack. */
struct exact_frame {
    uint64_t *slots;
    struct exact_context *context;
    uint64_t stack; /* where the return address is */
    uint64_t guest; /* that address */
    /* Its translation. With SIGNAL, the address that was interrupted; with TAIL or DETACHED, the
     * offset of the caller's slot. */
    uint64_t code;
    uint64_t cost;
    /* context->total when the frame began. The return stores this plus the frame's cost, so the
     * inner calls of a recursion count once. */
    uint64_t total;
    uint64_t start; /* the thread's count when the frame began */
};

struct exact_thread {
    struct exact_frame *top;
    struct exact_frame *root;
    uint64_t block; /* at whose end the thread waits in the kernel, or 0 */
};

#endif
