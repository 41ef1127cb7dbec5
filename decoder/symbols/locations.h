/* A pool of locations, which owns their frames and texts. */
#ifndef DECODER_SYMBOLS_LOCATIONS_H
#define DECODER_SYMBOLS_LOCATIONS_H

#include "decoder/symbols/resolver.h"

#define JIT_FRAME "[jit]"

struct locations {
    uint64_t *last_number; /* shared by all the pools of a resolver */
    GPtrArray *items;
    GHashTable *shared; /* the set of those without an address */
    GHashTable *copies; /* of the texts that locations_add() was given, by their addresses */
    GArray *frames;     /* scratch */
    GStringChunk *texts;
    size_t weight; /* roughly, in bytes */
};

/* Code that a list names: a perf map, a jitdump, the kernel's symbols. */
struct listed_code {
    uint64_t start;
    uint64_t size;
    const char *name;
    const char *module;
    const struct location *location; /* NULL until it is needed */
};

/* Sorts by start, and keeps the order of those with the same start. */
void listed_code_sort(GArray *list);

void locations_init(struct locations *pool, uint64_t *last_number);
void locations_finish(struct locations *pool);

/* In all of these the texts may be any bytes, and `module` may be NULL. */

/* A copy of `model`, whose texts must not change or move while the pool is in use. Equal models
 * without an address share one copy, and any other copy has a new number. */
const struct location *locations_add(struct locations *pool, const struct location *model);
/* The location of one frame that stands for all code of that name. */
const struct location *locations_intern(struct locations *pool, const char *name,
                                        const char *module, enum code_origin origin);
const struct location *locations_intern_listed(struct locations *pool, struct listed_code *code,
                                               enum code_origin origin);
/* The one location for all of a module's code of which nothing is known. */
const struct location *locations_intern_unnamed(struct locations *pool, const char *module,
                                                enum code_origin origin);

#endif
