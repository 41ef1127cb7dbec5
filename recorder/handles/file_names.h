/* The names of the profiles in a recording's folder. */
#ifndef MMREC_HANDLES_FILE_NAMES_H
#define MMREC_HANDLES_FILE_NAMES_H

#include "recorder/mmrec.h"

/* Returns 0 or a negative errno, and -EEXIST if the path is taken. */
typedef int mmrec_creator(void *context, const char *path);

/* Creates FOLDER/PROGRAM-PID.mm_profdata. A pid comes back after exec and in long builds, so where
 * that name is taken it adds -2, -3 and so on. */
int mmrec_create_named(const char *folder, const char *program, uint64_t process_id,
                       mmrec_creator *create, void *context);

/* Opens a profile of such a name, by the program and process_id of options. */
int mmrec_profiler_open_in(struct mmrec_profiler **profiler, const char *folder,
                           const struct mmrec_options *options);

#endif
