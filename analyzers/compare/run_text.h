/* What the outputs of comparisons share: the form of their tables, what they say of a run, and
 * how they spell a call path. */
#ifndef ANALYZERS_COMPARE_RUN_TEXT_H
#define ANALYZERS_COMPARE_RUN_TEXT_H

#include "analyzers/compare/run.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/text/json_writer.h"
#include "analyzers/text/table.h"

/* Each row starts with a struct row_look. "Calls" in a heading becomes "Samples" for a sampled run,
 * and the column of mangled names stays only if the run has such names. */
struct table run_lay_out(const struct run *run, const char *key, const struct column *columns,
                         GArray *rows);

/* "calls" or "samples". */
const char *run_counted_things(const struct run *run);

/* Adds an object with the run's name, total and data quality. */
void run_add_json(struct json_writer *json, const char *key, const struct run *run);
/* If the run's figures are incomplete or negative, adds a space and sentences that name the run and
 * say so. */
void run_add_caveats(GString *out, const struct run *run);

/* "program > outer > inner". Of a deep stack, only the innermost frames follow an ellipsis. */
void text_add_call_path(GString *out, const struct stacks *stacks, uint32_t node);

#endif
