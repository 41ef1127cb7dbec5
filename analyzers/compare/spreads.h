/* Several runs of the same thing: lines their labels up, and measures how the figures spread. */
#ifndef ANALYZERS_COMPARE_SPREADS_H
#define ANALYZERS_COMPARE_SPREADS_H

#include "analyzers/compare/run.h"

struct spread {
    uint64_t median; /* of an even number, halfway between the middle two, rounded down */
    uint64_t min;
    uint64_t max;
    uint64_t low; /* the least and the most without the outer fifth on each side */
    uint64_t high;
    double variance;    /* of the sample; 0 for one value */
    uint64_t deviation; /* its square root, rounded down */
};

/* Reorders and overwrites `values`. `count` is at least 1. */
struct spread spread_of(uint64_t *values, size_t count, bool is_signed);

/* One label in all the runs. A run that lacks it counts with 0. */
struct label_spread {
    const char *label;
    const char *mangled; /* or NULL */
    uint64_t runs;       /* that have it */
    struct spread count;
    struct spread self;
    struct spread total;
};

typedef void spread_visitor(void *context, const struct label_spread *figures);

/* Visits the labels of one program, in their order, and returns the spread of its total. `programs`
 * has that program from each run, or NULL where a run lacks it. */
struct spread spreads_visit(const struct program *const *programs, size_t count,
                            const struct unit *unit, spread_visitor *visitor, void *context);

struct spread spread_of_totals(const struct run *runs, size_t count);

#endif
