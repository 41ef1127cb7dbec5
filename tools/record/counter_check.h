/* Which counters mmrec can use on this machine. */
#ifndef TOOLS_RECORD_COUNTER_CHECK_H
#define TOOLS_RECORD_COUNTER_CHECK_H

#include "decoder/base/error.h"

/* A NULL name is the default counter. */
bool counters_is_exact(const char *name);

/* Whether a counter can be used here. */
bool counters_check(const char *name, GError **error);

/* Prints the usual counters, and for each whether it works here or why not. */
void counters_list(void);

#endif
