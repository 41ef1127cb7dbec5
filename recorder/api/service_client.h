/* The process's end of recorder/store/service_protocol.h. The session lock guards all of it. */
#ifndef MMREC_API_SERVICE_CLIENT_H
#define MMREC_API_SERVICE_CLIENT_H

#include <stdbool.h>

#include "recorder/mmrec.h"

/* Reads from the environment whether there is an mmrec, and maps its board. Call it
 * before any other system call, so that mmrec can name one that a seccomp filter refuses. */
void mmrec_service_find(void);
/* Whether the environment names an mmrec that records into this folder. It may have ended. */
bool mmrec_service_owns(const char *folder);

/* Opens a profile that mmrec creates and flushes. Returns -ECONNREFUSED if mmrec cannot be reached
 * or cannot help, and then the process may still create the files itself. */
int mmrec_service_open(struct mmrec_profiler **profiler, const char *folder,
                       const struct mmrec_options *options, bool is_forked);

/* Whether the folder that the service owned now holds another run. */
bool mmrec_service_has_lost(const char *folder);

/* The budget that mmrec's processes share, or NULL. */
struct mmrec_budget *mmrec_board_budget(void);

/* Without mmrec's board, makes one that forked children will share with this process. */
void mmrec_board_prepare(void);

/* Notes that this process, as options name it, could not open its profile. */
void mmrec_board_add_failure(const struct mmrec_options *options, const char *cause);

/* Marks a profile as incomplete if the board has failures that no mmrec will report. */
void mmrec_board_pass_on_failures(struct mmrec_profiler *profiler);

#endif
