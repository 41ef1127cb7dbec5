/* Which runs the gate may judge or keep. A run that is not whole would look like an improvement. */
#ifndef ANALYZERS_GATE_RUN_VALIDATION_H
#define ANALYZERS_GATE_RUN_VALIDATION_H

#include "analyzers/compare/run.h"

/* Fails with ERROR_NOT_COMPARABLE if the recorded command failed. Also takes a run that could not
 * be read. */
bool run_validation_check_command(const struct run *run, GError **error);

/* Fails unless each run is whole and has costs, and all are runs of one thing. */
bool run_validation_check_runs(const struct run *runs, size_t count, GError **error);

/* Fails with ERROR_NOT_COMPARABLE unless the run was counted as the baseline was, and has one of
 * its programs. */
bool run_validation_check_against(const struct run *baseline, const struct run *run,
                                  GError **error);

#endif
