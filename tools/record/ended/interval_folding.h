/* Writes one profile that stands for the closed profiles of many processes. It has their sums, the
 * slow intervals that they kept past the budget, and their losses and doubts. */
#ifndef TOOLS_RECORD_ENDED_INTERVAL_FOLDING_H
#define TOOLS_RECORD_ENDED_INTERVAL_FOLDING_H

#include "decoder/base/error.h"
#include "recorder/offline/builder.h"
#include "recorder/store/budget.h"

struct folding_rules {
    uint64_t start;   /* CLOCK_MONOTONIC at the builder's time 0, which no profile's is before */
    bool is_of_rings; /* the profiles' events count as overwritten */
    struct mmrec_budget *budget;
};

/* For struct replacement, with a struct folding_rules. Earlier totals may be among the paths. */
bool interval_folding_fill(void *rules, const GPtrArray *paths, struct builder *builder,
                           GError **error);

#endif
