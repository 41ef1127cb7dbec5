/* The costs of a run's functions by line and by stack, which say where a change arose. */
#ifndef ANALYZERS_COMPARE_RUN_FUNCTIONS_H
#define ANALYZERS_COMPARE_RUN_FUNCTIONS_H

#include "analyzers/compare/run.h"
#include "analyzers/growth/function_reader.h"
#include "analyzers/growth/growth.h"

/* Whether a run that run_read() filled has exact counts or samples. */
bool run_offers_functions(const struct run *run);
/* Gives each program of such a run its `functions`. */
bool run_read_functions(struct run *run, const struct function_choice *choice, GError **error);
bool run_has_functions(const struct run *run);

/* Appends a change for each function of each program. Two single programs pair whatever their
 * names. */
void run_add_function_changes(GArray *changes, const struct run *before, const struct run *after);

#endif
