/* The names of the profiles in a recording's folder. */
#ifndef MMREC_NAMING_H
#define MMREC_NAMING_H

#include "recorder/mmrec.h"

/* Opens FOLDER/PROGRAM-PID.mm_profdata, by the program and process_id of options. A pid comes back
 * after exec and in long builds, so where that name is taken it adds -2, -3 and so on. */
int mmrec_profiler_open_in(struct mmrec_profiler **profiler, const char *folder,
                           const struct mmrec_options *options);

#endif
