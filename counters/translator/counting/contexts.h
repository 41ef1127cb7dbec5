/* A thread's ledger of contexts; see counters/exact/ledger.h. The caller holds the lock. */
#ifndef TRANSLATOR_COUNTING_CONTEXTS_H
#define TRANSLATOR_COUNTING_CONTEXTS_H

#include "counters/translator/code/regions.h"

struct ledger {
    struct table contexts;
    struct exact_ledger *shared;
    struct exact_context *roots[2]; /* by is_hidden */
    uint32_t free_count;            /* of full contexts that need no promotion */
    bool is_pooled;                 /* it goes to another thread when its own ends */
    struct ledger *next_free;
};

/* Gives a thread a ledger. Once there are many, new threads take over those of ended ones. */
void contexts_open_ledger(struct thread *thread);
void contexts_close_ledger(struct thread *thread);
/* In a forked child, whose shared memory is new. */
void contexts_forget_ledgers(void);

/* How translated code will look a context up. */
enum lookup {
    LOOKUP_NEVER,
    LOOKUP_BY_REGION, /* in a prologue */
    LOOKUP_BY_TARGET, /* in code/stubs.S */
};

/* The context of a callee under the slot at an offset in `slots`. */
struct exact_context *contexts_find(struct ledger *ledger, uint64_t *slots, uint64_t slot,
                                    struct region *region, uint64_t target, enum lookup lookup);
struct exact_context *contexts_find_flat(struct ledger *ledger, struct region *region,
                                         bool is_hidden);

/* Notes that a run of a block has stopped after `done` instructions. */
void contexts_add_stop(struct ledger *ledger, const uint64_t *slots, const struct block *block,
                       unsigned done);

/* Whether a lump is dear enough for promotion, with `running` more than it has recorded. */
bool contexts_is_dear(const struct exact_context *context, uint64_t running);
void contexts_promote(struct exact_context *lump);
/* Sets when the cost of a context that is not full carries next. */
void contexts_arm(struct exact_context *context);

#endif
