/* The verbs that compare runs. */
#ifndef TOOLS_MMPROF_COMPARE_VERBS_H
#define TOOLS_MMPROF_COMPARE_VERBS_H

/* Entries for the table of verbs, each with a comma after it. */
#define COMPARE_VERBS

#endif
