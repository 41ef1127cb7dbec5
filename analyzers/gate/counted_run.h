/* Decides what the gate judges in a run with exact counts: its totals without the C library's
 * start-up, its scopes, the functions that -f chose, and the functions that have a limit. */
#ifndef ANALYZERS_GATE_COUNTED_RUN_H
#define ANALYZERS_GATE_COUNTED_RUN_H

#include "analyzers/gate/policy.h"

/* For a run that run_read() filled, and that has_counts. */
bool counted_run_prepare(struct run *run, struct policy *policy, GError **error);
/* Makes the functions that have a limit, and no others, costs of their programs. */
void counted_run_apply_limits(struct run *run, struct policy *policy);

/* Whether a glob of -f matches every function, and so chooses none. */
bool glob_matches_all(const char *glob);

#endif
