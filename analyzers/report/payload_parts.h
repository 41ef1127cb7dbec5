/* The parts of a report's payload; data.js has their types. Each is cut to a limit, and says how
 * much that left out. */
#ifndef ANALYZERS_REPORT_PAYLOAD_PARTS_H
#define ANALYZERS_REPORT_PAYLOAD_PARTS_H

#include "analyzers/compare/comparison.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/report/activity.h"
#include "analyzers/report/payload.h"

void report_add_run(struct payload *payload, const char *key, const struct run *run);
/* First, because labels get their colours in the order in which they are added. */
void report_add_summary(struct payload *payload, const struct summary *summary);
void report_add_series(struct payload *payload, const struct summary *summary);
void report_add_changes(struct payload *payload, const struct comparison *comparison);
void report_add_frames(struct payload *payload, const struct stacks *stacks);
void report_add_calls(struct payload *payload, const struct stacks *stacks);
void report_add_activity(struct payload *payload, const struct activity *activity,
                         const struct names *labels);

#endif
