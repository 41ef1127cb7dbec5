/* The engine of --counter exact, and its options. It runs the command under the translator. */
#ifndef TOOLS_RECORD_EXACT_H
#define TOOLS_RECORD_EXACT_H

#include "tools/record/base/request.h"

void exact_add_options(GOptionContext *context);
/* Whether any of those options was given. */
bool exact_has_options(void);

/* Why the counter cannot be used here, with the fix; or NULL. The caller frees it. */
char *exact_find_obstacle(void);

#endif
