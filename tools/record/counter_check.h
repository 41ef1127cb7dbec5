/* Which counters mmrec can use on this machine. */
#ifndef TOOLS_RECORD_COUNTER_CHECK_H
#define TOOLS_RECORD_COUNTER_CHECK_H

#include "decoder/base/error.h"

/* Whether mmrec can use a counter, on every CPU that it may run on. */
bool counter_check(const char *name, GError **error);

/* Whether the command can open that counter itself, as scopes and hooks do. It has none of the
 * privileges that mmrec keeps under sudo. */
bool counter_check_for_command(const char *name, GError **error);

/* Prints the usual counters, and for each whether it works here or why not. */
void counter_check_list(void);

#endif
