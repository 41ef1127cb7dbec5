/* The description of one profile that `info` gives, which a JSON dump ends each profile with. */
#ifndef ANALYZERS_INSPECT_INFO_H
#define ANALYZERS_INSPECT_INFO_H

#include "analyzers/inspect/event_counts.h"

/* The members of a JSON object, on one line and without braces. */
void info_add_json(GString *out, const struct profile *profile,
                   const struct event_counts *event_counts);

#endif
