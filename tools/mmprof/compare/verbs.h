/* The verbs that compare runs. */
#ifndef TOOLS_MMPROF_COMPARE_VERBS_H
#define TOOLS_MMPROF_COMPARE_VERBS_H

#include "tools/mmprof/command.h"

extern const struct verb aggregate_verb;
extern const struct verb check_verb;
extern const struct verb diff_verb;

/* Entries for the table of verbs, each with a comma after it. */
#define COMPARE_VERBS &diff_verb, &aggregate_verb, &check_verb,

#endif
