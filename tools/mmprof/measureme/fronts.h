/* measureme's commands, as other names of this program. */
#ifndef TOOLS_MMPROF_MEASUREME_FRONTS_H
#define TOOLS_MMPROF_MEASUREME_FRONTS_H

#include <stdbool.h>

#define REPORT_VERBS

/* False unless the program was run under one of those names. */
static inline bool measureme_run(char **words, int *status)
{
    (void)words;
    (void)status;
    return false;
}

#endif
