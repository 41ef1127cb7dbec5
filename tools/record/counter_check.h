/* Which counters mmrec can use on this machine. */
#ifndef TOOLS_RECORD_COUNTER_CHECK_H
#define TOOLS_RECORD_COUNTER_CHECK_H

#include "decoder/base/error.h"

/* Whether a counter can be used here. */
bool counter_check(const char *name, GError **error);

/* Prints the usual counters, and for each whether it works here or why not. */
void counter_check_list(void);

#endif
