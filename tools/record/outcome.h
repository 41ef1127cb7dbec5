/* What is left to do when the command has ended. */
#ifndef TOOLS_RECORD_OUTCOME_H
#define TOOLS_RECORD_OUTCOME_H

#include <stdbool.h>

/* Completes the profiles of processes that did not close them, and says in one line what the
 * folder holds. `name` is the folder as the user wrote it. False if there is no profile. */
bool outcome_report(const char *folder, const char *name);

#endif
