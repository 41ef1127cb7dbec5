/* Makes one run of several for the gate: each cost's median, and how much of it is noise. */
#ifndef ANALYZERS_GATE_MEDIAN_H
#define ANALYZERS_GATE_MEDIAN_H

#include "analyzers/compare/run.h"

/* Fills an empty run, which points into the others. Those have the same programs. */
void median_take(struct run *median, const struct run *runs, size_t count, bool is_for_baseline);

#endif
