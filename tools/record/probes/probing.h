/* Records an unmodified program through the uprobe collector. */
#ifndef TOOLS_RECORD_PROBING_H
#define TOOLS_RECORD_PROBING_H

#include "tools/record/request.h"

struct probing;

/* Checks the options and loads the collector, before anything is changed. False, having said why,
 * if the run cannot start. *probing stays NULL where no probes are called for. */
bool probing_prepare(const struct request *request, struct probing **probing);
void probing_destroy(struct probing *probing);

/* If not, the user has been told why, and the command is to run with its own scopes alone. */
bool probing_is_ready(const struct probing *probing);

/* Runs the command or attaches, leaves the profiles in folder and stores the wait status. Returns
 * 0, or says what went wrong and returns the exit status for it. */
int probing_record(struct probing *probing, const char *folder, int *status);

/* Why there would be no profile, or NULL if that has been said. The caller frees it. */
char *probing_explain_emptiness(const struct probing *probing);

/* --list. Returns the exit status. */
int probing_list(const struct request *request);

#endif
