/* A run's costs as measureme defines them. Only its "time", which takes the place of `total`, is
 * not one of mmprof's figures: it counts a recursive label again at each level, and leaves the
 * hashing of results out. */
#ifndef ANALYZERS_MEASUREME_RESULTS_H
#define ANALYZERS_MEASUREME_RESULTS_H

#include "analyzers/compare/run.h"

/* In the order of measureme's JSON. */
enum field {
    FIELD_TIME,
    FIELD_SELF,
    FIELD_MISSES,
    FIELD_HITS,
    FIELD_COUNT,
    FIELD_BLOCKED,
    FIELD_LOADING,
    FIELD_HASHING,
    FIELD_LIMIT
};

struct field_description {
    const char *key;       /* in measureme's JSON */
    const char *extra_key; /* of the summary's extra column that holds it, or NULL */
    bool is_cost;
};

extern const struct field_description fields[FIELD_LIMIT];

uint64_t field_of(const struct cost *cost, enum field field);

/* Fills an empty run with one program, for all the inputs, which must outlive it. */
bool results_add_up(struct run *run, struct inputs *inputs, GError **error);

/* Fills two empty runs from their names, profiles or saved summaries, so that their totals have one
 * meaning. */
bool results_read_pair(struct run *before, struct run *after, GError **error);

#endif
