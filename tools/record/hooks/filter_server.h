/* Tells hooked processes, while they run, which functions -f and -x leave to be recorded. */
#ifndef TOOLS_RECORD_HOOKS_FILTER_SERVER_H
#define TOOLS_RECORD_HOOKS_FILTER_SERVER_H

#include "tools/record/hooks/code_files.h"

struct server;

/* Its thread has files to itself until it is stopped. NULL on failure. */
struct server *server_start(struct code_files *files, GError **error);
void server_stop(struct server *server);

/* The name of its socket. */
const char *server_name(const struct server *server);

#endif
