/* Pairs the lines of a function in two builds, between which lines came, went and moved. */
#ifndef ANALYZERS_GROWTH_LINE_MATCHING_H
#define ANALYZERS_GROWTH_LINE_MATCHING_H

#include "analyzers/growth/function_costs.h"

/* A line that one build lacks, or that has no cost there, has the number 0 and no cost. */
struct line_pair {
    struct line_cost before;
    struct line_cost after;
};

/* An array of struct line_pair with each line of both, in their order. The caller frees it. */
GArray *lines_match(const struct function_cost *before, const struct function_cost *after);

#endif
