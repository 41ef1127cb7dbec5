/* A run's figures for the page: the rows of its table, the frames of its flame graph, its other
 * events, and how far they can be trusted. Each part is cut to a limit, and says how much that left
 * out. */
#ifndef ANALYZERS_REPORT_FIGURES_H
#define ANALYZERS_REPORT_FIGURES_H

#include "analyzers/compare/run.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/report/payload.h"

struct figures {
    struct summary summary; /* by falling total */
    struct stacks stacks;   /* its `nodes` are NULL for a saved summary */
    GPtrArray *warnings;
    const struct run *run;
};

/* Reads run->inputs, or takes what run_read() found in a saved summary. Call figures_finish() even
 * after a failure. */
bool figures_init(struct figures *figures, struct run *run, GError **error);
void figures_finish(struct figures *figures);

/* Fails with ERROR_NOT_COMPARABLE unless both count the same thing. */
bool figures_check_units(const struct figures *before, const struct figures *after, GError **error);
/* Whether the page gets every stack. */
bool figures_are_whole(const struct figures *figures);

/* Adds the member "costs", with an element for each run. A label that has a row in one run has its
 * row in the other too, however small, unless it does not occur there. */
void figures_write(struct payload *payload, const struct figures *runs, unsigned count);

#endif
