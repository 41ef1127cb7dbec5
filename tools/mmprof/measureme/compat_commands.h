/* measureme's commands, as other names of this program. */
#ifndef TOOLS_MMPROF_MEASUREME_COMPAT_COMMANDS_H
#define TOOLS_MMPROF_MEASUREME_COMPAT_COMMANDS_H

#include <stdbool.h>

/* False unless the program was run under one of those names, or as `mmprof measureme NAME`. */
bool compat_commands_run(char **words, int *status);

#endif
