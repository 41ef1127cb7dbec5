/* Finds the Valgrind tool, and makes the command line that runs the user's command under it. */
#ifndef TOOLS_RECORD_EXACT_LAUNCH_H
#define TOOLS_RECORD_EXACT_LAUNCH_H

#include "decoder/base/error.h"

/* The caller frees the path. */
char *launch_find_tool(GError **error);

/* The caller frees the words with g_strfreev. */
char **launch_make_command(const char *tool, int hub, unsigned pins, bool selects_functions,
                           char *const *command);

#endif
