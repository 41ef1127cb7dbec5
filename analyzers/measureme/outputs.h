/* What measureme's commands write, in their layouts and schemas. A function that takes `inputs`
 * reads them. */
#ifndef ANALYZERS_MEASUREME_OUTPUTS_H
#define ANALYZERS_MEASUREME_OUTPUTS_H

#include "analyzers/compare/comparison.h"
#include "analyzers/text/writer.h"

/* Fails unless the costs are those of intervals, which are all that measureme's layouts can show.
 * Only stack_collapse and flamegraph take samples too. */
bool measureme_check_source(const char *name, enum cost_source source, GError **error);

/* `run` is from results_add_up(). The tables leave out rows whose self cost is less than
 * `percent_above` of the total. */
void measureme_write_summary(const struct run *run, double percent_above, struct writer *writer);
void measureme_write_summary_json(const struct run *run, struct writer *writer);

/* Rows whose label holds one of `excluded`, which is NULL or ends with NULL, are left out. */
void measureme_write_diff(const struct comparison *comparison, char *const *excluded,
                          struct writer *writer);
void measureme_write_diff_json(const struct comparison *comparison, struct writer *writer);

/* Each profile is one run. */
bool measureme_write_aggregate(struct inputs *inputs, struct writer *writer, GError **error);

struct crox_options {
    bool collapses_threads;
    uint64_t minimum_microseconds;
};

bool measureme_write_trace(struct inputs *inputs, const struct crox_options *options,
                           struct writer *writer, GError **error);

/* `thread_id` is NULL for all threads. */
bool measureme_write_events(struct inputs *inputs, const uint64_t *thread_id, struct writer *writer,
                            GError **error);

bool measureme_write_stacks(struct inputs *inputs, struct writer *writer, GError **error);

#endif
