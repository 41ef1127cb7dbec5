/* Makes one run out of several runs of one thing. */
#ifndef ANALYZERS_GATE_MEDIAN_H
#define ANALYZERS_GATE_MEDIAN_H

#include "analyzers/compare/run.h"

/* Fills the empty run `median` with each cost's median, noise and shortfall, and with the functions
 * of the middle run. The runs' spread counts as noise up to `most_noise`. `median` points into
 * `runs`, which all have the same programs. */
void median_take(struct run *median, const struct run *runs, size_t count, uint64_t most_noise);

/* The run with this many before it in the order of the totals. */
const struct run *runs_find_by_rank(const struct run *runs, size_t count, size_t rank);

#endif
