/* The percentiles of any number of values, in bounded memory. The first values are kept as they
 * are. Beyond those, all go into the buckets of recorder/format/sums.h, whose middles are within
 * 1/128 of what they hold. The order of adding changes nothing. */
#ifndef ANALYZERS_SUMMARY_DISTRIBUTION_H
#define ANALYZERS_SUMMARY_DISTRIBUTION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/sums.h"

enum {
    DISTRIBUTION_EXACT_LIMIT = 1000
};
#define DISTRIBUTION_EXACT_TEXT "1,000"
#define DISTRIBUTION_ERROR_TEXT "0.8%"

/* All zero is empty. */
struct distribution {
    uint64_t *numbers; /* the values, or the buckets' counts */
    uint64_t count;    /* how many values */
    bool has_buckets;
    bool is_sorted;
};

void distribution_clear(struct distribution *distribution);
/* The slow path of distribution_add(), which does the counting. */
void distribution_keep(struct distribution *distribution, uint64_t value);

void distribution_merge(struct distribution *distribution, const struct distribution *more);

void distribution_add_many(struct distribution *distribution, uint64_t value, uint64_t count);

/* The least value that `percent` of all values do not exceed, or 0 if there are none. */
uint64_t distribution_percentile(struct distribution *distribution, unsigned percent);

static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
    if (G_LIKELY(distribution->has_buckets))
        distribution->numbers[mm_bucket_of(value)]++;
    else
        distribution_keep(distribution, value);
    distribution->count++;
}

#endif
