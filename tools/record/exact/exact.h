/* mmrec --counter exact: runs the command under our Valgrind tool. */
#ifndef TOOLS_RECORD_EXACT_H
#define TOOLS_RECORD_EXACT_H

#include "tools/record/request.h"

void exact_add_options(GOptionContext *context);
/* Whether one of those options was given. */
bool exact_is_unpinned(void);

/* Why the counter cannot be used here, with the fix; or NULL. The caller frees it. */
char *exact_find_obstacle(void);

/* Runs the command, leaves its profiles in folder and stores its wait status. Returns 0, or says
 * what went wrong and returns the exit status for it. */
int exact_record(const struct request *request, const char *folder, int *status);

#endif
