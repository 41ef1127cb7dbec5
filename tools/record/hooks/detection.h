/* Tells from a command's files whether it calls the function hooks. */
#ifndef TOOLS_RECORD_HOOKS_DETECTION_H
#define TOOLS_RECORD_HOOKS_DETECTION_H

#include "tools/record/hooks/code_files.h"

/* Whether the program, or a library that it starts with, calls them. If so, and mmrec's cannot
 * stand in, it sets error. The files that call them are kept open in files. */
bool survey_command(const char *command, struct code_files *files, GError **error);

/* Whether one file calls hooks that it does not define. */
bool survey_calls_hooks(const struct binary *binary);
/* A static program has the hooks in it only if it calls them. */
bool survey_is_static_with_hooks(const struct binary *program);
/* Tells the user that such a file could have been recorded with --hooks. */
void survey_suggest_hooks(const char *name);

#endif
