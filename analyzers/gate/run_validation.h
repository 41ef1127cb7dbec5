/* Which runs the gate may judge or keep. A run that is not whole would look like an improvement. */
#ifndef ANALYZERS_GATE_RUN_VALIDATION_H
#define ANALYZERS_GATE_RUN_VALIDATION_H

#include "analyzers/compare/run.h"

/* Fails with ERROR_NOT_COMPARABLE if the recorded command failed. Also takes a run that could not
 * be read. */
bool run_validation_check_command(const struct run *run, GError **error);

/* Fails unless the run is a recording that lacks nothing. */
bool run_validation_check_whole(const struct run *run, GError **error);
/* Fails if the run is empty. */
bool run_validation_check_costs(const struct run *run, GError **error);
/* Fails with ERROR_NOT_COMPARABLE unless both are runs of one thing. */
bool run_validation_check_alike(const struct run *first, const struct run *second, GError **error);

/* Fails with ERROR_NOT_COMPARABLE unless the run was counted as the baseline was, and has one of
 * its programs. */
bool run_validation_check_against(const struct run *baseline, const struct run *run,
                                  GError **error);
/* Fails with ERROR_NOT_COMPARABLE if the run lacks one of the baseline's programs. */
bool run_validation_check_nothing_skipped(const struct run *baseline, const struct run *run,
                                          GError **error);

#endif
